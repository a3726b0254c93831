"""Usage: run_module.py MODULE FILE

Runs one module of CPython's test suite and appends a line "TEST OUTCOME" to FILE for each test.
"""
import importlib
import importlib.util
import sys
import unittest


class Outcomes(unittest.TestResult):
    def __init__(self):
        super().__init__()
        self.lines = []

    def startTest(self, test):
        super().startTest(test)
        self.before = len(self.errors) + len(self.failures), len(self.skipped)

    def stopTest(self, test):
        super().stopTest(test)
        outcome = "passed"
        if len(self.errors) + len(self.failures) > self.before[0]:
            outcome = "failed"
        elif len(self.skipped) > self.before[1]:
            outcome = "skipped"
        self.lines.append("%s %s\n" % (test.id(), outcome))


def main(module, path):
    # The suite switches off its slow and networked tests only when a list of resources is given.
    importlib.import_module("test.support").use_resources = []
    outcomes = Outcomes()
    if importlib.util.find_spec("test." + module):
        unittest.defaultTestLoader.loadTestsFromName("test." + module).run(outcomes)
    with open(path, "a") as file:
        file.writelines(outcomes.lines)


if __name__ == "__main__":
    main(*sys.argv[1:])
