"""Tests of a fitted model. Any fit fails on a few signals, and the next fit on others."""

import inspect
from functools import wraps


def passes(at_least, of):
    """Run a test with the seeds from 0 to `of`, and require that so many of them pass."""

    def decorate(test):
        @wraps(test)
        def run(**arguments):
            failures = {}
            for seed in range(of):
                try:
                    test(seed=seed, **arguments)
                except AssertionError as error:
                    failures[seed] = error
            if of - len(failures) < at_least:
                message = f"{at_least} of {of} seeds must pass, but {list(failures)} fail."
                raise AssertionError(message) from next(iter(failures.values()))

        # pytest must not look for a fixture named seed.
        others = [x for x in inspect.signature(test).parameters.values() if x.name != "seed"]
        run.__signature__ = inspect.Signature(others)
        return run

    return decorate
