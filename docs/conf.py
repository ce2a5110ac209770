"""Settings for Sphinx: ``sphinx-build -W docs build/site``."""

import biosig_noise

project, release = "biosig_noise", biosig_noise.__version__
extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_gallery.gen_gallery",
]
html_theme, html_show_copyright = "furo", False
templates_path = exclude_patterns = ["_templates"]
default_role = "py:obj"
myst_heading_anchors = 3
autodoc_typehints = "none"
numpydoc_show_class_members = False
# Only the examples named plot_* are run, since the others need a real record.
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "download_all_examples": False,
    "write_computation_times": False,
}
