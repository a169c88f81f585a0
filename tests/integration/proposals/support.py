from settlement.application.adjustments.booking import LOAD_KINDS
from settlement.application.proposals.service import ProposalService
from settlement.domain.approval import ApprovalRule
from tests.support.payouts import finance

KIM, LEE = finance("kim"), finance("lee")


def proposals_of(world, *kinds):
    return ProposalService(world.begin, world.begin, [*LOAD_KINDS.values(), *kinds], ApprovalRule())


def statuses(service):
    return [(proposal.id, proposal.review.status) for proposal in service.proposals(KIM)]
