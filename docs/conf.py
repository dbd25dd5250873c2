"""Sphinx builds the manual into a site: sphinx-build docs build/manual"""

import importlib.util

project = "lesionfast"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

html_theme = "furo"
html_title = project
html_show_copyright = False

myst_heading_anchors = 4
highlight_language = "text"

default_role = "literal"
autodoc_typehints = "none"
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
autodoc_mock_imports = [] if importlib.util.find_spec("torch") else ["torch"]
napoleon_use_ivar = True
napoleon_use_rtype = False
