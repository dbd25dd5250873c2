"""Make the shipped weights: `python -m recipe DATA START -o FOLDER`."""

from pathlib import Path

import click

from lesionfast.training.recipe import Recipe
from recipe.labels import label_photographs
from recipe.student import calibrate_student, load_data, train_student
from recipe.teacher import adapt_teacher, tune_teacher

STUDENT = Recipe(epochs=270, learning_rate=0.0012, bfloat16=True)
#: The teacher first draws loosely, as dermoscopic masks are, so it is cut at this logit.
_FIRST_CUT = 1.5


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("start", type=click.Path(exists=True, path_type=Path))
@click.option("-o", "--output", required=True, type=click.Path(file_okay=False, path_type=Path))
def main(data: Path, start: Path, output: Path) -> None:
    """Label DATA/phone, and train on it and on DATA/train, from the weights START.

    The same command again goes on after the last finished step or epoch.
    """
    output.mkdir(parents=True, exist_ok=True)
    teacher = output / "teacher.pt"
    first_labels = output / "first-labels"
    adapted = output / "adapted.pt"
    labels = output / "labels"
    student = output / "student.npz"
    if not teacher.exists():
        tune_teacher(data, teacher)
    if not first_labels.exists():
        label_photographs(data, teacher, _FIRST_CUT, first_labels)
    if not adapted.exists():
        adapt_teacher(data, teacher, first_labels, adapted)
    if not labels.exists():
        label_photographs(data, adapted, 0, labels)
    pairs = load_data(data, labels)
    train_student(pairs, start, STUDENT, student)
    calibrate_student(pairs, student, output / "weights.npz")


if __name__ == "__main__":
    main()
