"""The GitHub Actions runner and the pull request comment."""
