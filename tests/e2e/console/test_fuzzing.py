"""No request, valid or not, gets a 5xx, or an answer that the OpenAPI file does not describe.

It runs on the example month, so ids can be real.
"""

import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from tests.e2e.console.support import run_that_is, value

EXAMPLES_OF_EACH_CALL = 8


def test_no_generated_request_gets_a_server_error(app, site, key_for):
    real = {
        "id": 1,
        "order_id": "web-1",
        "seller_id": "hanok-tea",
        "attempt_id": "pay-web-4",
        "refund_id": "rf-web-1",
        "payout_id": value(app, "select min(payout_id) from payouts"),
        "run_id": run_that_is(app, "approved"),
        "adjustment_id": "ad-banner-1",
        "gateway_name": "sandbox",
        "month": "2026-03",
        "period": "2026-03",
        "quarter": "2026-Q1",
        "currency": "KRW",
        "country": "KR",
    }
    headers, faults, answers = {"Authorization": f"Bearer {key_for('admin')}"}, [], []

    def fuzz(operation):
        @seed(1)
        @settings(
            max_examples=EXAMPLES_OF_EACH_CALL,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(
            st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode]), st.booleans()
        )
        def call(case, with_real_ids):
            for part in case.path_parameters, case.body:
                if with_real_ids and isinstance(part, dict):
                    part.update({name: real[name] for name in part.keys() & real.keys()})
            answer = case.call(headers=headers)
            answers.append(answer.status_code)
            is_described = str(answer.status_code) in operation.definition.raw["responses"]
            # A generated request may have another method, or an id that leads to another path.
            is_elsewhere = answer.status_code == 405 or case.method.upper() != operation.method.upper()
            if answer.status_code >= 500 or not (is_described or is_elsewhere):
                faults.append(f"{case.as_curl_command()}: {answer.text[:200]}")

        call()

    for operation in schemathesis.openapi.from_asgi("/openapi.json", site).get_all_operations():
        fuzz(operation.ok())
    assert not faults, "\n".join(faults)
    assert {200, 201, 404, 409, 422} <= set(answers)
