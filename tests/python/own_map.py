"""Lets a test's program read its own perf map."""
import os


def path():
    return "/tmp/perf-%d.map" % os.getpid()


def names():
    with open(path(), encoding="utf-8") as lines:
        return [line.rstrip("\n").split(" ", 2)[2] for line in lines]


def has(function):
    name = "py::%s:%s" % (function.__qualname__, function.__code__.co_filename)
    return name in names()
