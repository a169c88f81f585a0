import ast
import re
import subprocess
import sys

import pytest

from settlement.adapters.translations import GettextTranslations
from settlement.application.errors import BadFile, FileProblem
from settlement.domain.adjustments.adjustments import AdjustmentType
from settlement.domain.approval import ApprovalStatus
from settlement.domain.errors import Conflict, Forbidden, Invalid, NotFound, Phrase, Refusal
from settlement.domain.money import Money
from settlement.domain.reconciliation.gateway_lines import LineKind
from settlement.entrypoints import remedies
from settlement.entrypoints.console.names import NAMES
from tests.translations.__main__ import korean
from tests.translations.messages import UNTRANSLATED, blanks, messages, modules, uses, uses_in

SHELL = re.compile(r"`settlement\b|(?<![\w-])--[a-z]|\bSETTLEMENT_[A-Z]")
GENERAL_CODES = {kind.code for kind in (Refusal, Invalid, Conflict, NotFound, Forbidden)}
KOREAN = korean()


def say(text):
    return GettextTranslations().say(text, "ko")


def is_put_together(node, module):
    """Whether text is made here, or by what this name was given, out of Babel's sight."""
    match node:
        case ast.JoinedStr() | ast.BinOp() | ast.Constant(value=str()):
            return True
        case ast.Call(func=ast.Attribute(attr="format" | "join") | ast.Name(id="str")):
            return True
        case ast.IfExp():
            return is_put_together(node.body, module) or is_put_together(node.orelse, module)
        case ast.Name():
            given = (n for n in ast.walk(module) if isinstance(n, ast.Assign) and n.lineno < node.lineno)
            latest = sorted(
                (n for n in given if ast.unparse(n.targets[0]) == node.id), key=lambda n: n.lineno
            )
            return bool(latest) and is_put_together(latest[-1].value, module)
    return False


def not_literal(name, module):
    """A phrase that was made elsewhere may be passed on. A file's problem takes nothing but a phrase."""
    reasons = [use.argument for use in uses_in(name, module) if not use.template]
    calls = (node for node in ast.walk(module) if isinstance(node, ast.Call))
    reasons += [call.args[-1] for call in calls if getattr(call.func, "id", "") == "FileProblem"]
    return [f"{name}:{reason.lineno}" for reason in reasons if is_put_together(reason, module)]


def test_every_message_has_its_korean_and_no_entry_is_unused():
    assert {message for message in messages() if not KOREAN.get(message)} == set()
    assert KOREAN.keys() - messages() == set()


def test_korean_has_the_blanks_of_its_english():
    assert [text for (_, text), said in KOREAN.items() if blanks(text) != blanks(said)] == []


def test_every_template_is_a_literal():
    # `joined` makes a template of blanks alone.
    checked = {n: m for n, m in modules().items() if not n.startswith((*UNTRANSLATED, "domain/errors.py"))}
    assert [place for name, module in checked.items() for place in not_literal(name, module)] == []


@pytest.mark.parametrize(
    "planted",
    [
        'Conflict(f"run {id} is sent")',
        'Invalid("day", "is " + what)',
        'reason = f"has {count} rows"\nrefusal(path, reason)',
        'FileProblem(1, None, "is empty")',
        'Phrase("{} rows".format(count))',
    ],
)
def test_a_template_that_is_put_together_is_found(planted):
    assert not_literal("domain/planted.py", ast.parse(planted))


def test_a_phrase_with_parameters_has_one_for_each_blank():
    filled = [use for use in uses() if use.template and use.keywords and None not in use.keywords]
    assert [use.place for use in filled if blanks(use.template) - (use.keywords.keys() - {"code"})] == []


def test_a_conflict_and_what_is_not_found_or_forbidden_has_a_code_of_its_own():
    refusals = [use for use in uses() if use.callee in ("Conflict", "NotFound", "Forbidden")]
    assert [use.place for use in refusals if "code" not in use.keywords or use.code in GENERAL_CODES] == []


@pytest.mark.parametrize("door", ["COMMANDS", "API", "CONSOLE"])
def test_a_remedy_is_for_a_code_that_exists_and_has_its_blanks(door):
    for code, remedy in getattr(remedies, door).items():
        troubles = [use for use in uses() if use.code == code]
        assert troubles, code
        assert [
            use.place for use in troubles if None not in use.keywords and blanks(remedy) - use.keywords.keys()
        ] == []


def test_the_console_sends_nobody_to_a_shell():
    assert {code for code, remedy in remedies.CONSOLE.items() if SHELL.search(remedy)} == set()


def test_the_console_says_in_which_field_a_column_is_named():
    naming = [remedy for remedy in remedies.CONSOLE.values() if re.search("(type|pass|with) [^,]*=", remedy)]
    assert naming
    assert [remedy for remedy in naming if f"“{NAMES['field']['column']}”" not in remedy] == []


def test_each_audited_action_has_a_name():
    nodes = (node for module in modules().values() for node in ast.walk(module))
    writes = (n for n in nodes if isinstance(n, ast.Call) and ast.unparse(n.func).endswith("audit.write"))
    actions = {call.args[1].value for call in writes if isinstance(call.args[1], ast.Constant)}
    assert "period.closed" in actions
    assert actions - NAMES["action"].keys() == set()


def test_each_record_that_a_discrepancy_shows_has_a_name():
    nodes = (node for module in modules().values() for node in ast.walk(module))
    made = (n for n in nodes if isinstance(n, ast.Call) and ast.unparse(n.func) == "Evidence")
    words = {n.value for call in made for n in ast.walk(call.args[0]) if isinstance(n, ast.Constant)}
    assert "closing balance" in words
    assert {*words, *LineKind} - NAMES["thing"].keys() == set()


def test_the_help_for_an_adjustments_file_lists_every_type():
    assert re.split(", | or ", NAMES["column"]["adjustments.type"]) == list(AdjustmentType)


def test_the_domain_and_the_application_name_no_command_flag_or_variable():
    naming = []
    for name, module in modules().items():
        if name.startswith(("domain/", "application/")):
            docstrings = {node.value for node in ast.walk(module) if isinstance(node, ast.Expr)}
            texts = [n for n in ast.walk(module) if isinstance(n, ast.Constant) and n not in docstrings]
            naming += [f"{name}:{text.lineno}" for text in texts if SHELL.search(str(text.value))]
    assert naming == []


def test_each_door_adds_its_own_remedy_to_each_problem_of_a_file():
    missing = Phrase("is missing", code="column_missing", column="amount")
    refused = BadFile("a.csv", [FileProblem(1, "amount", missing)])
    said = "a.csv was refused, and nothing from it is recorded:\n  line 1, column amount: is missing"
    assert str(refused) == said
    assert remedies.for_commands(refused) == f"{said}; name its heading with --column amount=HEADING"
    assert remedies.for_api(refused) == f"{said}; name its heading with column=amount=HEADING"
    assert (
        say(remedies.for_console(missing))
        == "열이 없습니다. ‘열 이름 지정’에 다음과 같이 입력하세요: amount=파일의 열 이름"
    )


def test_phrases_enums_and_money_are_translated_in_a_blank_and_a_users_text_is_not():
    said = say(
        Phrase("{a} {b} {c} {d}", a=Phrase("Fee"), b=ApprovalStatus.APPROVED, c=Money(1000, "KRW"), d="Fee")
    )
    assert said == "수수료 승인됨 1,000원 Fee"


@pytest.mark.parametrize(
    ("stored", "said"),
    [
        ("the seller has no bank details", "정산 계좌가 등록되지 않았습니다"),
        ("the seller is on hold: {fraud} check", "지급 보류 중입니다: {fraud} check"),
        (
            "It may be the return of p-1. Check it with the bank: the line names somebody else.",
            "p-1의 반환으로 보입니다. 은행에 확인하세요. 다른 상대의 이름이 적혀 있습니다.",
        ),
        ("it waits for the buyer's refund account: E42", "구매자의 환불 계좌를 기다리고 있습니다: E42"),
        ("a: " * 300, "a: " * 300),
        ("Approve later", "Approve later"),
        ("Fee", "Fee"),
    ],
)
def test_stored_english_is_recognised_by_its_template(stored, said):
    assert say(stored) == said


def test_english_does_not_load_babel():
    script = "import sys, settlement.adapters.translations; sys.exit('babel' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
