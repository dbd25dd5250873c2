"""The list, its filters and the grid, in a real browser."""

from collections import Counter

from PIL import Image

from lesionfast import segment_files
from tests.helpers import manifest


def listed(tab, count):
    """The names in the list, once it has them."""
    tab.page.wait_for_function(
        "count => [...document.querySelectorAll('#rows bdi')].filter(each => each.innerText)"
        ".length === count",
        arg=count,
    )
    return tab.page.locator("#rows bdi").all_inner_texts()


def test_search_order_and_filters_survive_a_reload(make_run, visit, serve):
    markup = "<img src=x onerror=f()>.jpg"
    out = make_run("Arm 10.jpg", "arm 2.jpg", "back.jpg", markup)
    Image.new("RGB", (320, 240), "tan").save(out.parent / "in/blank.jpg")
    (out.parent / "in/broken.jpg").write_bytes(b"no")
    segment_files(out.parent / "in", out)
    rows = manifest(out)
    requests = []
    tab = visit(address := serve(out), "")
    tab.page.on("request", lambda request: requests.append(request.url))
    by_confidence = sorted(rows, key=lambda name: (float(rows[name]["confidence"] or 2), name))
    assert tab.page.locator("#rows img").count() == len(listed(tab, 6))
    titles = tab.page.eval_on_selector_all("#rows li", "all => all.map(each => each.title)")
    assert [title.split("\n")[0] for title in titles] == by_confidence
    assert tab.text("about").startswith("Confidence 0.00")
    assert "estimated overlap" in tab.page.inner_text("nav")

    tab.choose("flag", "any")
    flagged = [name for name in by_confidence if rows[name]["flags"]]
    assert (tab.text("matches").split()[0], tab.name) == (str(len(flagged)), "blank.jpg")
    tab.choose("flag", "")
    tab.choose("status", "failed")
    assert "This image failed" in tab.text("problem")
    tab.choose("status", "open")
    tab.choose("order", "name")
    tab.search("ARM")
    tab.press("j")
    tab.page.reload()
    tab.settle()
    assert listed(tab, 2) == ["arm 2.jpg", "Arm 10.jpg"]
    assert (tab.text("matches"), tab.name) == ("2 matches", "Arm 10.jpg")
    assert tab.page.input_value("#status") == "open"
    tab.search("onerror")
    assert tab.name == markup
    tab.search("nothing")
    assert tab.text("problem") == "No image matches these filters."
    assert all(url.startswith((address, "data:")) for url in requests)


def test_long_names_show_the_part_that_differs(make_run, visit, serve):
    pattern = "dermatology_archive_2019/patient_{}_dermoscopy_polarised_contact_original.jpg"
    tab = visit(serve(make_run(*map(pattern.format, ("0041", "0042", "0517")))))
    assert listed(tab, 3) == ["…0041…", "…0042…", "…0517…"]
    assert tab.name == pattern.format("0041")


def test_the_grid_rejects_the_marked_and_accepts_the_rest(make_run, visit, serve):
    out = make_run(*(f"{index:02}.jpg" for index in range(52)))
    (out / "masks/05_segmentation.png").unlink()
    tab = visit(serve(out))
    tab.decide("x")
    tab.press("b")
    tab.click((40, 270))
    tab.press("g")
    boxes = tab.page.eval_on_selector_all(
        "#tiles img", "all => all.map(each => each.getBoundingClientRect().toJSON())"
    )
    assert len(boxes) == 47
    assert all(box["width"] > 100 and box["bottom"] <= 700 for box in boxes)
    for index in (2, 3, 3, 4):
        tab.page.click(f".mark >> nth={index}")
    tab.settle()
    assert tab.text("page-verdict") == "Accept 43, reject 2"
    tab.decide("a")

    def with_verdict(verdict):
        return [name[:2] for name, row in manifest(out).items() if row["review"] == verdict]

    assert with_verdict("rejected") == ["00", "02", "04"]
    assert with_verdict("") == ["01", "05", "48", "49", "50", "51"]
    assert tab.text("page") == "49 to 52"
    tab.press("u")
    assert Counter(row["review"] for row in manifest(out).values()) == {"": 51, "rejected": 1}
    assert (tab.text("page"), tab.text("page-verdict")) == ("1 to 48", "Accept 43, reject 2")
    tab.page.click("#tiles .name >> nth=7")
    tab.settle()
    assert tab.name == "07.jpg"


def test_the_grid_takes_no_verdict_until_it_is_full(tab, out):
    tab.page.route("**/thumbnail*", lambda route: None)
    tab.page.reload(wait_until="domcontentloaded")
    tab.settle()
    tab.page.keyboard.press("g")
    tab.page.wait_for_timeout(400)
    tab.page.keyboard.press("a")
    assert "not stored" in tab.text("message")
    assert not (out / "corrections").exists()
