"""Compiles the standard templates while the action's image is built, so that no job has to."""

from gate.report.html import page_environment
from gate.report.markdown import comment_environment

if __name__ == "__main__":
    comment_environment().get_template("comment.md.j2")
    for name in page_environment().list_templates(["j2"]):
        page_environment().get_template(name)
