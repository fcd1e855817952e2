"""Adds up JUnit reports into one closing line."""

import sys
from xml.etree import ElementTree

suites = [suite for path in sys.argv[1:] for suite in ElementTree.parse(path).iter("testsuite")]
tests, failures, errors, skipped = (
    sum(int(suite.get(key)) for suite in suites)
    for key in ("tests", "failures", "errors", "skipped")
)
failed = failures + errors
print(
    f"{tests - failed - skipped} passed, {failed} failed" + f", {skipped} skipped" * bool(skipped)
)
