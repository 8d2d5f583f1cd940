"""Generated code can be read beside its source."""

import ast
import re
from functools import cache

import numpy as np
import pytest
from fuzz.running import runtime
from harness import ROOT, assert_same, module_for

import hilbertc.targets.variables
from hilbertc import pipeline
from hilbertc.options import Options
from hilbertc.syntax.source import make_source
from hilbertc.targets.variables import Variables

README = (ROOT / "README.md").read_text(encoding="utf-8")
SHOP = README.partition("```hilbert file=Shop.hb\n")[2].partition("```")[0]
CART = (ROOT / "examples" / "decisions" / "CartPole.hb").read_text(encoding="utf-8")
EPISODES = (ROOT / "examples" / "Episodes.hb").read_text(encoding="utf-8")
SWING = """
-- The pull of gravity.
def pulled(angle, length) ≔ let pull ≔ 9.8 / length · sin(angle) in pull · pull + sin(angle)
fn swung(x: Tensor[N], length: Scalar, n) ↦
  let length ≔ require(length > 0, length, "no length") in
  loop total ≔ 0 for t < n do
    let step ≔ x[t] + sum(pulled(x[i] + total, length) for i < N) in
    total + step / require(length > 0, length, "still no length")
"""
targets = pytest.mark.parametrize("target", ["numpy", "numba"])


@cache
def module_text(program, target, **options):
    source, options = make_source(program, "Test.hb"), Options(target=target, **options)
    return pipeline.compile_module(source, "Test", None, options, tidy=False)


def own_text(program, target, **options):
    """Return all that comes before the runtime."""
    return module_text(program, target, **options).partition("# ---- Runtime ----")[0]


def nodes(program, target, kind):
    return [x for x in ast.walk(ast.parse(own_text(program, target))) if isinstance(x, kind)]


def is_constant(node):
    return isinstance(node.operand if isinstance(node, ast.UnaryOp) else node, ast.Constant)


@targets
def test_the_programs_own_functions_come_before_the_runtime(target):
    own, _, runtime = module_text(SHOP, target).partition("# ---- Runtime ----")
    mine = re.compile(r"^def (?:_flat)?_?(?:solved|played)\w*", re.MULTILINE)
    assert not mine.search(runtime) and "class _Call" in runtime
    assert ("def _played_loop_kernel" in mine.findall(own)) == (target == "numba")
    # Only the type of a record's annotation must come first.
    assert re.findall(r"^(?:def|class) (\w+)", own, re.MULTILINE)[:2] == ["_Dataclass", "solved"]


@targets
@pytest.mark.parametrize("program", [SHOP, CART], ids=["Shop", "CartPole"])
def test_constants_are_folded(program, target):
    for each in nodes(program, target, ast.BinOp):
        is_known = is_constant(each.left) and is_constant(each.right)
        assert not is_known or isinstance(each.op, ast.Pow), ast.unparse(each)
    for each in nodes(program, target, ast.Call):
        assert not each.args or ast.unparse(each.args[0]) not in ("True", "False")
    integers = [x.value for x in nodes(program, target, ast.Constant) if type(x.value) is int]
    assert max(integers) < 2**31


@targets
def test_no_variable_is_only_a_numbered_value(target):
    names = {each.id for each in nodes(SHOP, target, ast.Name)}
    assert {"chance", "profit", "sold", "spread"} <= names
    assert not [x for x in names if re.fullmatch(r"(value|mask)\d*", x)]


@targets
def test_a_value_with_no_name_is_called_after_its_operands(target):
    program = "fn f(angle: Scalar, n: Scalar) ↦ sin(angle) · sin(angle) / (n + 1) − (n + 1)"
    assert {"sin_angle", "n_plus_one"} <= {x.id for x in nodes(program, target, ast.Name)}


@targets
def test_a_comment_stands_where_an_inlined_definition_begins(target):
    lines = [each.strip() for each in own_text(SWING, target).splitlines()]
    headings = {at: each for at, each in enumerate(lines) if each.startswith("# From")}
    for start, definition in ("per_length =", "pulled"), ("total =", "swung"), ("pull =", "pulled"):
        line = next(at for at, each in enumerate(lines) if each.startswith(start))
        assert headings[max(at for at in headings if at < line)] == f"# From `{definition}`."
    shop = own_text(SHOP, target)
    assert "# From `shop`." in shop and re.search(r"# From `_\w+`, in `optimum`\. \w", shop)


@targets
def test_a_check_that_has_passed_is_not_made_again_in_a_loop(target):
    texts = [each.value for each in nodes(SWING, target, ast.Constant)]
    assert "no length" in texts and "still no length" not in texts
    f = module_for(SWING, {"numpy": "default", "numba": "kernels"}[target])["swung"]
    with pytest.raises(ValueError, match=r"^no length"):
        f([1, 2], 0, 2)


@pytest.mark.parametrize("way", ["interpreter", "default", "kernels"])
def test_a_check_that_may_have_been_skipped_is_made_again(way):
    program = """fn f(x: Tensor[N], a: Scalar, asks: Scalar) ↦
      let b ≔ if asks then require(a > 0, a, "first") else 1 in
      loop z ≔ b for t < N do x[t + z − z] + require(a > 0, z, "second")"""
    f = module_for(program, way)["f"]
    assert f([], 0, 0) == 1
    for asks, message in (1, "first"), (0, "second"):
        with pytest.raises(ValueError, match=message):
            f([1], 0, asks)


def test_names_and_comments_make_no_new_machine_code():
    renamed = SWING.replace("pull", "tug").replace("step", "i2").replace("gravity", "the earth")
    first, second = (module_for(each, "kernels") for each in (SWING, "\n\n" + renamed))
    x = np.linspace(0, 1, 5)
    expected, built = first["swung"](x, 2, 3), len(first["_OBJECT_CODE"])
    assert_same(second["swung"](x, 2, 3), expected)
    assert len(second["_OBJECT_CODE"]) == built


@targets
def test_no_comment_of_the_users_is_in_a_body(target):
    assert "gravity" not in own_text(SWING, target)


@targets
@pytest.mark.parametrize(("counter", "word"), [("t", "iteration"), ("day", "day")])
def test_an_unrolled_iteration_is_called_after_its_counter(target, counter, word):
    program = f"fn f(x: Scalar) ↦ loop z ≔ x for {counter} < 2 do z · z + {counter}"
    comments = re.findall(r"# (\w+ \d)$", own_text(program, target, unroll="full"), re.MULTILINE)
    assert set(comments) == {f"{word} 0", f"{word} 1"}


def named(text, in_kernel=False):
    """Name a body in which `x#1` and `x#2` are two variables that would both be called x."""
    variables, tokens = Variables(["n"], in_kernel), {}

    def token(found):
        if found[0] not in tokens:
            tokens[found[0]] = variables.new(found[1], is_scratch=found[1] == "room")
        return tokens[found[0]]

    lines = re.sub(r"(\w+)#\d", token, text).replace("| ", "\n").replace(">", "    ").splitlines()
    return "| ".join(variables.named(lines)).replace("    ", ">")


@pytest.mark.parametrize(
    ("text", "on_the_host", "in_a_kernel"),
    [
        ("x#1 = 1| x#2 = x#1 + 1| f(x#2)", "x x x x", "x x x x"),
        ("x#1 = 1| x#2 = 2| f(x#1, x#2)", "x x2 x x2", "x x2 x x2"),
        ("x#1 = 1| x#2 = x#1| f(x#2)", "x x", "x x2 x x2"),
        ("x#1 = 1| if n:| ># From f.| >x#2 = x#1", *["x inner_x x"] * 2),
        ("x#1, x#2 = f()| f(x#2)", *["x x2 x2"] * 2),
        # The next iteration reads the first again.
        ("x#1 = 1| for _ in n:| >x#2 = x#1 + 1| >f(x#2)", *["x inner_x x inner_x"] * 2),
        # The function reads the first when it is called.
        ("x#1 = 1| def g#1():| >return x#1| x#2 = 2| g#1()", *["x x x2"] * 2),
        ("for _ in n:| >x#1 = 1| for _ in n:| >x#2 = 2| x#3 = 3", "x x x", "x x x"),
        # In a kernel, these would look like one variable, which has one type.
        ("x#1 = 1| if n:| >x#2 = 2| >f(x#2)", "x x x", "x inner_x inner_x"),
        ("if n:| >x#1 = 1| else:| >x#2 = 2", "x x", "x x2"),
        ("x#1 = 1| if n:| >x#2 = 2| else:| >x#2 = 3| f(x#2)", "x x x x", "x x2 x2 x2"),
        ("room#1 = 1| room#2 = 2", "room room", "room room2"),
    ],
)
def test_a_name_is_used_again_once_its_value_is_dead(text, on_the_host, in_a_kernel):
    for in_kernel, expected in (False, on_the_host), (True, in_a_kernel):
        assert re.findall(r"\w*(?:x|room)\d?", named(text, in_kernel)) == expected.split()


def variables_in(tree):
    stored = (x for x in ast.walk(tree) if isinstance(getattr(x, "ctx", None), ast.Store))
    return {x.id for x in stored if isinstance(x, ast.Name)}


def numbered(program, target):
    """Return the variables that end in a number which is not the user's, and all of them."""
    names = variables_in(ast.parse(own_text(program, target)))
    own = {x for x in names if x.islower() and not re.search(rf"\b{x}\b", program)}
    return {x for x in own if x[-1].isdigit()}, names


@targets
@pytest.mark.parametrize("program", [SHOP, EPISODES], ids=["Shop", "Episodes"])
def test_no_variable_of_the_first_examples_is_numbered(program, target):
    assert not numbered(program, target)[0]
    assert not re.search(r"^def \w+\d_kernel", own_text(program, target), re.MULTILINE)


@targets
def test_few_variables_of_a_learner_are_numbered(target):
    few, names = numbered(CART, target)
    assert len(few) <= len(names) / 25, few


@pytest.mark.parametrize(
    ("program", "options"), [(SHOP, {}), (CART, {}), (SWING, {"unroll": 2})], ids=range(3)
)
def test_the_walker_finds_the_same_variables_whichever_share_a_name(program, options, monkeypatch):
    def variables_by_number():
        """List the kernels' words, with each variable as the place where it first stands."""
        module_text.cache_clear()
        kernels = own_text(program, "numba", **options).partition("# ---- Kernels ----")[2]
        tree, lines = ast.parse(kernels), kernels.splitlines(keepends=True)
        for each in tree.body:
            runtime()[0]["_told_apart"](lines, each.body, {x.arg: x.arg for x in each.args.args})
        words, first = re.findall(r"[\w·]+", re.sub("#.*", "", "".join(lines))), {}
        return [first.setdefault(x, at) if "·" in x else "" for at, x in enumerate(words)]

    shared = variables_by_number()
    monkeypatch.setattr(hilbertc.targets.variables, "_is_told_apart", lambda *_: False)
    apart = variables_by_number()
    module_text.cache_clear()
    assert shared == apart and any(shared)


@targets
def test_shop_adds_no_zero_and_tells_namesakes_apart_by_their_definitions(target):
    text = own_text(SHOP, target)
    assert "profit + 0.0" not in text and "total_in_sampled" in text


@targets
def test_a_message_holds_its_constants_as_text(target):
    assert "in a world of {{stock ≔ 10, coming ≔ 10}} states" in own_text(SHOP, target)
    program = 'fn f(x: Scalar) ↦ require(x > 0, x, "{} is not above {}, nor {}", x, −0, 0.5)'
    with pytest.raises(ValueError, match=r"^-2 is not above 0, nor 0\.5$"):
        module_for(program, {"numpy": "default", "numba": "kernels"}[target])["f"](-2)


def test_an_unrolled_loop_holds_the_check_of_a_row_once():
    episode = own_text(EPISODES, "numpy").partition("def sampled_index")[0]
    assert episode.count("# turn trip") == 4 and episode.count("# Check all of a table's") == 1
    assert episode.count("check_pol_row(") == 6  # its `def`, four turns and those left over
    assert episode.count("a chance is NaN") == 2  # for the policy, and for the successors


def test_shop_tests_each_number_for_an_integer_once():
    pattern = r"_integer\((\w+)\)|(\w+) == np\.floor\(\2\)"
    played = own_text(SHOP, "numpy").partition("def _flat_played")[2]
    tested = ["".join(each) for each in re.findall(pattern, played)]
    assert "s_stock" in tested and len(tested) == len(set(tested))
    assert "lost_coming" not in played
