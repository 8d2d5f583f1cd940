"""Random functions as values: local ones, and those that are passed, returned and paired."""

from dataclasses import dataclass, replace

from fuzz import reference
from fuzz.in_place import InPlace
from fuzz.indexed import Range, each_entry
from fuzz.terms import Term, enclosed, stacked, variable

# Each way to apply f to x: the definitions that it needs, its text, and how often f is applied.
_TWICE = "def twice(f, x) ≔ f(f(x))"
_COMPOSED = "def composed(f, g) ≔ x ↦ f(g(x))"
_PASSINGS = [
    ([_TWICE], "twice({f}, {x})", 2),
    ([_TWICE], "twice(y ↦ twice({f}, y), {x})", 4),
    ([_COMPOSED], "composed({f}, {f})({x})", 2),
    (["def thrice(f, x) ≔ loop y ≔ x for t < 3 do f(y)"], "thrice({f}, {x})", 3),
    (["def paired(p) ≔ let (f, x) ≔ p in f(x)"], "paired(({f}, {x}))", 1),
    (
        ["def again(0, f, x) ≔ x\ndef again(k, f, x) ≔ again(k − 1, f, f(x))"],
        "again(2, {f}, {x})",
        2,
    ),
]


@dataclass(frozen=True)
class _Function:
    """A term whose value is a Python function of numbers with the given shapes."""

    term: Term
    takes: list
    gives: tuple


class Functions(InPlace):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._functions = []

    def block(self, count, depth, finish):
        if not (count and self.chance(self.percent // 2)):
            return super().block(count, depth, finish)
        shape = self.shape()[:2]
        takes = [shape, self.narrower(shape)][: self.pick([1, 2])]
        (parameters, body, close), name = self._made(takes, shape, depth), self.name("g")
        self._functions.append(_Function(variable(name, ()), takes, shape))
        self.captured.append(name)
        result = variable(self.name("v"), shape)
        call = self._call(self._functions[-1], depth - 1)
        rest = self._let([result], call, lambda: self.block(count - 1, depth, finish))
        self._functions.pop()
        self.captured.pop()
        head = f"{name} ≔ ({parameters}) ↦" if self.chance(40) else f"{name}({parameters}) ≔"
        return replace(
            rest,
            text=f"let {head} {body.text} in\n  {rest.text}",
            run=lambda env: rest.run(env | {name: close(env)}),
        )

    def value(self, shape, depth):
        if (known := [x for x in self._functions if x.gives == shape]) and self.chance(25):
            return self._call(self.pick(known), depth - 1) if depth >= 0 else self.known(shape)
        if depth <= 0 or not self.chance(self.percent // 3):
            return super().value(shape, depth)
        make = self._mapped if shape and self.chance(40) else self._passed
        return make(shape, depth - 1)

    def _made(self, takes, gives, depth):
        """Return a function's parameters and body, and how to close it over the names around."""
        names = [variable(self.name("v"), shape) for shape in takes]
        self.repeats += 1  # it may be called from inside a `for`
        self._loops += 1
        with self.seeing(names):
            body = self.number(gives, depth)
        self.repeats -= 1
        self._loops -= 1

        def close(env):
            return lambda *given: body.run(
                env | {x.text: y for x, y in zip(names, given, strict=True)}
            )

        return ", ".join(x.text for x in names), body, close

    def _call(self, function, depth):
        arguments = [self.number(shape, depth) for shape in function.takes]

        def run(env):
            return function.term.run(env)(*(x.run(env) for x in arguments))

        text = f"{function.term.text}({', '.join(x.text for x in arguments)})"
        return Term(text, run, function.gives)

    def _of_one(self, shape, depth):
        """Return a function from a shape to the same."""
        known = [x for x in self._functions if x.takes == [shape]]
        if known and self.chance(60):
            return self.pick(known).term
        if self.chance(15):
            name = self.pick(["abs", "floor", "sign"])
            return Term(name, lambda _: reference.UNARY[name + "({})"])
        parameter, body, close = self._made([shape], shape, depth)
        return enclosed(Term(f"{parameter} ↦ {body.text}", close))

    def _define(self, *definitions):
        self.definitions += [each for each in definitions if each not in self.definitions]

    def _passed(self, shape, depth):
        definitions, form, times = self.pick(_PASSINGS)
        f, x = self._of_one(shape, depth), self.number(shape, depth)
        self._define(*definitions)

        def run(env):
            value = x.run(env)
            for _ in range(times):
                reference.spend(env)
                value = f.run(env)(value)
            return value

        return Term(form.format(f=f.text, x=x.text), run, shape)

    def _mapped(self, shape, depth):
        f, xs = self._of_one(shape[1:], depth), self.number(shape, depth)
        self._define("def mapped(f, xs) ≔ [f(x) for x in xs]")
        rows = Range("", lambda env: [{"row": row} for row in xs.run(env)], [], None)

        def run(env):
            results = each_entry(rows, lambda inner: f.run(env)(inner["row"]), env)
            return stacked(results, variable("row", shape[1:]), env)

        return Term(f"mapped({f.text}, {xs.text})", run, shape)
