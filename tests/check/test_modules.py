"""`open`: where modules are found, and which definition a name means."""

import pytest

import hilbertc


@pytest.fixture
def load(tmp_path):
    """Write Main.hb and other modules, whose `__` stands for a folder, and load Main."""

    def write_and_load(main, include=(), **modules):
        for name, text in {"Main": main, **modules}.items():
            path = tmp_path / f"{name.replace('__', '/')}.hb"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8", newline="")
        return hilbertc.load(tmp_path / "Main.hb", include=[tmp_path / each for each in include])

    return write_and_load


def test_the_helpers_that_the_prelude_shares_stay_private():
    with pytest.raises(hilbertc.CompileError, match="`_classes` is private"):
        hilbertc.loads("open Prelude.Decisions\nfn f(x) ↦ _classes(x)")


def test_a_module_is_found_beside_the_source(load):
    assert load("open Shared.Grid\nfn f(x) ↦ x · width", Shared__Grid="def width ≔ 5").f(2) == 10


def test_a_module_is_found_under_an_included_folder(load):
    main, modules = "open Shared.Grid\nfn f() ↦ width", {"lib__Shared__Grid": "def width ≔ 5"}
    assert load(main, ["missing", "lib"], **modules).f() == 5
    with pytest.raises(hilbertc.CompileError, match="unknown module `Shared.Grid`"):
        load(main, **modules)


def test_opening_is_transitive_and_a_module_may_be_reached_twice(load):
    base = "open Prelude.Trajectories\ndef one ≔ 1"
    main = "open A\nopen B\nfn f(u) ↦ one + drawnFrom([0.5, 0.5], u)"
    assert load(main, A="open Base", B="open Base", Base=base).f(0.7) == 2


def test_only_the_file_s_own_doorways_are_exported(load):
    module = load("open A\ndef h ≔ 1\nfn f() ↦ g(h)", A="fn g(x) ↦ x + 1")
    assert module.f() == 2
    assert sorted(module.__all__) == ["Main", "f"]


def test_the_order_of_shadowing(load):
    main = """open Prelude.Trajectories
open Mine
def a ≔ 2
def b ≔ 2
fn f(a) ↦ [a, b, hereOf(0), abs(−9)]"""
    mine = "def a ≔ 3\ndef b ≔ 3\ndef hereOf(x) ≔ 3\ndef abs(x) ≔ 4"
    assert load(main, Mine=mine).f(1).tolist() == [1, 2, 3, 4]


def test_an_opened_module_keeps_its_own_meanings(load):
    main = """open Prelude.Trajectories
open A
def n ≔ 100
def drawnFrom(row, u) ≔ 0
def min(a, b) ≔ 0
fn f(u) ↦ nextOf(pickOf([0.5, 0.5], u))"""
    assert load(main, A="def n ≔ 1\ndef nextOf(x) ≔ x + n").f(0.7).tolist() == [1, 2]


def test_a_name_from_two_modules_is_an_error_only_where_it_is_used(load):
    modules = {"A": "def n ≔ 1", "B": "def n ≔ 2"}
    assert load("open A\nopen B\nfn f() ↦ 3", **modules).f() == 3
    assert load("open A\nopen B\ndef n ≔ 4\nfn f() ↦ n", **modules).f() == 4
    with pytest.raises(hilbertc.CompileError, match=r"(?s)Main.hb:3:10.*A.hb:1:5.*B.hb:1:5"):
        load("open A\nopen B\nfn f() ↦ n", **modules)


def test_an_underscore_keeps_a_name_private(load):
    module = "def _secret ≔ 7\ndef told ≔ _secret"
    assert load("open A\nfn f() ↦ told", A=module).f() == 7
    with pytest.raises(hilbertc.CompileError, match="(?s)`_secret`.*Main.hb:2:10"):
        load("open A\nfn f() ↦ _secret", A=module)


def test_an_error_names_the_module_that_holds_it(load):
    with pytest.raises(hilbertc.CompileError, match="A.hb:2:9"):
        load("open A\nfn f() ↦ n", A="\ndef n ≔ * 2")


def test_modules_that_open_each_other_are_refused(load):
    with pytest.raises(hilbertc.CompileError, match="open each other"):
        load("open A\nfn f() ↦ 1", A="open B", B="open A")


def test_loading_again_sees_a_changed_module(load):
    assert [load("open A\nfn f() ↦ n", A=f"def n ≔ {n}").f() for n in (1, 2)] == [1, 2]


def test_a_byte_order_mark_windows_newlines_and_combining_accents_are_read(load):
    assert load("\ufeff-- note\r\nfn f(caf\u00e9) ↦\r\n  cafe\u0301 + 1\r\n").f(1) == 2


def test_a_tab_advances_to_a_multiple_of_eight(load):
    assert load("       fn f(x) ↦ x\n\t+ 1").f(1) == 2
    with pytest.raises(hilbertc.CompileError):
        load("        fn f(x) ↦ x\n   \t+ 1")
