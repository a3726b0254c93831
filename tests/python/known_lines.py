"""A program whose true lines are known, for check_lines.py.

A comment `# calls NAME...` lists the Python functions that its line can call. Each loop in `loops` has
one line, and the program prints when it ran. The argument scales the work.
"""
import sys
import time

N = int(float(sys.argv[1]) * 20000)


def busy(count):
    total = 0
    for i in range(count):
        total += i * i % 7
        if total > 1000:
            total -= 1000
    return total


def first(count):
    return busy(count)  # calls busy


def second(count):
    if count < 0:
        return 0
    return busy(count)  # calls busy


def tiny(x):
    return x + 1


def other(x, y=2):
    z = x * y
    return z


class Thing:
    def __init__(self):
        self.size = busy(10)  # calls busy

    def __add__(self, right):
        return busy(20)  # calls busy

    def __lt__(self, right):
        return busy(20)  # calls busy

    def __contains__(self, item):
        return busy(20)  # calls busy

    def __getitem__(self, index):
        return busy(20)  # calls busy

    def __setitem__(self, index, value):
        busy(20)  # calls busy

    def __neg__(self):
        return busy(20)  # calls busy

    def __bool__(self):
        return busy(20) > 0  # calls busy

    def __format__(self, spec):
        return str(busy(20))  # calls busy

    def __enter__(self):
        busy(20)  # calls busy

    def __exit__(self, *error):
        busy(20)  # calls busy

    @property
    def weight(self):
        return busy(20)  # calls busy

    def method(self):
        return busy(20)  # calls busy


def calls():
    for i in range(N):
        first(10)  # calls first
        second(10)  # calls second
        tiny(i)  # calls tiny
        other(i, y=3)  # calls other
        first(*[10])  # calls first
        sorted([4, 5], key=second)  # calls second


def operators():
    for i in range(N // 4):
        thing = Thing()  # calls __init__
        x = thing + 1  # calls __add__
        x = thing < 1  # calls __lt__
        if thing < 2:  # calls __lt__
            x = 1 in thing  # calls __contains__
        x = thing[0]  # calls __getitem__
        thing[0] = x  # calls __setitem__
        x = -thing  # calls __neg__
        if thing:  # calls __bool__
            x = f"{thing}"  # calls __format__
        x = thing.weight  # calls weight
        x = thing.method()  # calls method
        with thing: x = 0  # calls __enter__ __exit__


class Countdown:
    def __init__(self, left):
        self.left = left

    def __iter__(self):
        return self

    def __next__(self):
        self.left -= 1
        if self.left < 0:
            raise StopIteration
        return busy(10)  # calls busy


def produce(count):
    for i in range(count):
        yield first(10)  # calls first
        yield second(10)  # calls second


def delegate(count):
    yield from produce(count)  # calls produce
    yield from Countdown(count)  # calls __init__ __iter__ __next__


def iteration():
    for x in Countdown(N):  # calls __init__ __iter__ __next__
        tiny(x)  # calls tiny
    for x in produce(N // 2):  # calls produce
        other(x)  # calls other
    sum(delegate(N // 2))  # calls delegate
    return [first(10) for i in range(N)]  # calls first <listcomp>


class Pause:
    def __await__(self):
        yield


async def inner():
    first(20)  # calls first
    await Pause()  # calls __await__
    second(20)  # calls second


async def outer():
    for i in range(N // 2):
        await inner()  # calls inner
        busy(10)  # calls busy


def coroutines():
    task = outer()  # calls outer
    try:
        while True:
            task.send(None)  # calls outer
    except StopIteration:
        pass


def descend(depth):
    if depth % 2:
        return descend(depth - 1) + 1  # calls descend
    if depth:
        return climb(depth - 1)  # calls climb
    return busy(100)  # calls busy


def climb(depth):
    return descend(depth)  # calls descend


def recursion():
    for i in range(N // 4):
        descend(7)  # calls descend


def loops():
    x, y, z, table, text, now = 0, 1.0, [], {}, "", time.monotonic
    times = [now()]
    for i in range(N * 20): x += i & 3  # loop
    times.append(now())
    while x > 0: x -= 1  # loop
    times.append(now())
    for i in range(N * 20): y = y * 0.5 + i  # loop
    times.append(now())
    for i in range(N * 20): table[i & 255] = z if i % 3 else text  # loop
    times.append(now())
    for i in range(N * 10): z = [str(i), len(table)]  # loop
    times.append(now())
    print(*times)


def main():
    calls()  # calls calls
    operators()  # calls operators
    iteration()  # calls iteration
    coroutines()  # calls coroutines
    recursion()  # calls recursion
    loops()  # calls loops


main()  # calls main
