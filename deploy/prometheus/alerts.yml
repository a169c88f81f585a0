# Every process reports the same gauges of the database, so rules take the maximum, never the sum.
groups:
  - name: settlement-money
    rules:
      - alert: BooksDoNotVerify
        expr: max(verification_failures) > 0
        labels: { severity: page }
        annotations:
          summary: "The books break {{ $value }} invariants, so no payout is sent."
          runbook: docs/runbook.md#booksdonotverify

      - alert: ReconciliationFoundFaults
        expr: max(reconciliation_findings) > 0
        labels: { severity: ticket }
        annotations:
          summary: "Reconciliation made {{ $value }} findings in the last day."
          runbook: docs/runbook.md#reconciliationfoundfaults

      - alert: DailyJobFailed
        expr: max by (name) (daily_job_failed) > 0
        for: 20m
        labels: { severity: page }
        annotations:
          summary: "The daily job {{ $labels.name }} failed, and so did its retry."
          runbook: docs/runbook.md#dailyjobfailed

      - alert: ReconciliationDidNotRun
        expr: time() - max(daily_job_last_success_timestamp_seconds{name="reconciliation"}) > 26 * 3600
        labels: { severity: page }
        annotations:
          summary: "No reconciliation has finished for {{ $value | humanizeDuration }}."
          runbook: docs/runbook.md#reconciliationdidnotrun

      - alert: SchedulerNeverRan
        expr: absent(daily_job_last_success_timestamp_seconds{name="reconciliation"})
        for: 1h
        labels: { severity: page }
        annotations:
          summary: "No reconciliation is on record."
          runbook: docs/runbook.md#schedulerneverran

      - alert: OpenDiscrepancies
        expr: max by (source) (open_discrepancies) > 0
        labels: { severity: ticket }
        annotations:
          summary: "{{ $value }} discrepancies with the {{ $labels.source }} are open."
          runbook: docs/runbook.md#opendiscrepancies

      - alert: CoverShort
        expr: max(settlement_cover_short) > 0
        for: 15m
        labels: { severity: page }
        annotations:
          summary: "The money held is less than what is owed to sellers and buyers."
          runbook: docs/runbook.md#covershort

      - alert: PayoutsOverdue
        expr: max(payouts_overdue_sellers_count) > 0
        for: 1h
        labels: { severity: ticket }
        annotations:
          summary: "{{ $value }} sellers have money that is past the deadline and unpaid."
          runbook: docs/runbook.md#payoutsoverdue

      - alert: CheckNotProved
        expr: max by (check) (settlement_check_verdict) == 1
        for: 6h
        labels: { severity: ticket }
        annotations:
          summary: "The check {{ $labels.check }} lacks evidence, so the money is not known to be right."
          runbook: docs/runbook.md#checknotproved

      - alert: UnresolvedPayments
        expr: max(payments_oldest_unresolved_age_seconds) > 900
        labels: { severity: page }
        annotations:
          summary: "A payment has had no known outcome for {{ $value | humanizeDuration }}."
          runbook: docs/runbook.md#unresolvedpayments

      - alert: PaymentsNeedAPerson
        expr: max(payments_needing_person_count) > 0
        labels: { severity: page }
        annotations:
          summary: "{{ $value }} payments, refunds or orders need a person."
          runbook: docs/runbook.md#paymentsneedaperson

      - alert: PayoutUnanswered
        expr: max(payouts_oldest_unanswered_age_seconds) > 86400
        labels: { severity: ticket }
        annotations:
          summary: "A payout was sent {{ $value | humanizeDuration }} ago, and is neither paid nor returned."
          runbook: docs/runbook.md#payoutunanswered

      - alert: SalesWaiting
        expr: max(settlement_waiting_count) > 0
        for: 1h
        labels: { severity: ticket }
        annotations:
          summary: "{{ $value }} sales or refunds cannot be settled yet."
          runbook: docs/runbook.md#saleswaiting

      - alert: AlarmSounded
        expr: |
          sum by (name) (
            (settlement_alarms_total{name=~"extra_transfer|outbox_resent|payout_paid_after_return"}
              unless settlement_alarms_total{name=~"extra_transfer|outbox_resent|payout_paid_after_return"} offset 20m)
            or increase(settlement_alarms_total{name=~"extra_transfer|outbox_resent|payout_paid_after_return"}[20m])
          ) > 0
        labels: { severity: ticket }
        annotations:
          summary: "The alarm {{ $labels.name }} sounded."
          runbook: docs/runbook.md#alarmsounded

  - name: settlement-events
    rules:
      - alert: OutboxBacklog
        expr: max(outbox_pending_count) > 1000
        for: 5m
        labels: { severity: page }
        annotations:
          summary: "{{ $value }} events are waiting to be published."
          runbook: docs/runbook.md#outboxbacklog

      - alert: OutboxStalled
        expr: max(outbox_oldest_pending_age_seconds) > 120
        for: 1m
        labels: { severity: page }
        annotations:
          summary: "An event has waited {{ $value | humanizeDuration }} to be published."
          runbook: docs/runbook.md#outboxstalled

      - alert: DeadLetters
        expr: max(outbox_dead_letter_count) + max(consumer_dead_letter_count) > 0
        labels: { severity: page }
        annotations:
          summary: "{{ $value }} dead letters await a person."
          runbook: docs/runbook.md#deadletters

      - alert: PublishSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(outbox_publish_duration_bucket[5m]))) > 1
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: "The slowest 1% of batches take {{ $value | humanizeDuration }} to publish."
          runbook: docs/runbook.md#publishslow

      - alert: ConsumerLag
        expr: max by (consumer) (consumer_lag) > 10000
        for: 10m
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.consumer }} is {{ $value }} messages behind."
          runbook: docs/runbook.md#consumerlag

      - alert: ConsumerStopped
        expr: |
          max by (consumer) (consumer_lag) > 0
          unless sum by (consumer) (rate(consumer_messages_total[5m])) > 0
        for: 10m
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.consumer }} has messages waiting, and handles none."
          runbook: docs/runbook.md#consumerstopped

      - alert: SealerBehind
        expr: min_over_time(max(settlement_unsealed_batches)[10m:1m]) > 1000
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: "The hash chain and the event feed are at least {{ $value }} batches behind."
          runbook: docs/runbook.md#sealerbehind

      - alert: WebhooksNotDelivered
        expr: max(webhook_backlog_age_seconds) > 1800 or max(webhook_failed_deliveries) > 0
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: "A webhook endpoint is not getting its events."
          runbook: docs/runbook.md#webhooksnotdelivered

  - name: settlement-debezium
    rules:
      - alert: ConnectorDown
        expr: max(debezium_expected) == 1 unless max(debezium_connector_active) == 1
        for: 2m
        labels: { severity: page }
        annotations:
          summary: "Debezium is to publish the outbox, but nothing reads its slot."
          runbook: docs/runbook.md#connectordown

      - alert: ConnectorLag
        expr: max by (slot) (debezium_connector_lag_bytes) > 1024 ^ 3
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: "The connector on {{ $labels.slot }} is {{ $value | humanize1024 }}B behind."
          runbook: docs/runbook.md#connectorlag

      - alert: RetainedWal
        expr: max by (slot) (debezium_retained_wal_bytes) > 10 * 1024 ^ 3
        for: 5m
        labels: { severity: page }
        annotations:
          summary: "The slot {{ $labels.slot }} keeps {{ $value | humanize1024 }}B of WAL on disk."
          runbook: docs/runbook.md#retainedwal

  - name: settlement-processes
    rules:
      - alert: ProcessDown
        expr: up{job=~"settlement.*"} == 0 or absent(up{job=~"settlement.*"})
        for: 2m
        labels: { severity: page }
        annotations:
          summary: "A process does not answer, or none is being scraped."
          runbook: docs/runbook.md#processdown

      - alert: SourceUnreachable
        expr: max(settlement_unreadable_gauges) > 0
        for: 2m
        labels: { severity: page }
        annotations:
          summary: "Postgres or Kafka does not answer, so some other alerts are blind."
          runbook: docs/runbook.md#sourceunreachable
