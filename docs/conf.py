"""Settings for the site: sphinx-build docs site."""

project = "mgp-logic"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["examples"]
html_theme = "furo"
html_title = project
# Docstrings and pages both write code in single backticks.
default_role = "literal"
myst_heading_anchors = 3
autodoc_member_order = "bysource"
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented_params"
napoleon_use_ivar = True


def setup(app):
    from pygments.lexers import TextLexer

    # Pygments has no lexer for Lark.
    app.add_lexer("lark", TextLexer)
    # scikit-learn adds these methods to every estimator, and their text links into its own manual.
    app.connect("autodoc-skip-member", lambda _app, _kind, name, *_: name.endswith("_request") or None)
