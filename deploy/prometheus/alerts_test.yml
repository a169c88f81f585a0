# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: BooksDoNotVerify
    interval: 1m
    input_series:
      - { series: 'verification_failures', values: 0x4 1x5 }
    alert_rule_test:
      - { alertname: BooksDoNotVerify, eval_time: 4m, exp_alerts: [] }
    promql_expr_test:
      - expr: count(ALERTS{alertname="BooksDoNotVerify", alertstate="firing"})
        eval_time: 5m
        exp_samples: [{ labels: "{}", value: 1 }]

  - name: ReconciliationFoundFaults
    interval: 1m
    input_series:
      - { series: 'reconciliation_findings', values: 0x4 2x5 }
    alert_rule_test:
      - { alertname: ReconciliationFoundFaults, eval_time: 4m, exp_alerts: [] }
    promql_expr_test:
      - expr: count(ALERTS{alertname="ReconciliationFoundFaults", alertstate="firing"})
        eval_time: 5m
        exp_samples: [{ labels: "{}", value: 1 }]

  - name: DailyJobFailed
    interval: 1m
    input_series:
      - { series: 'daily_job_failed{name="reconciliation"}', values: 1x30 }
    alert_rule_test:
      - { alertname: DailyJobFailed, eval_time: 19m, exp_alerts: [] }
    promql_expr_test:
      - expr: count(ALERTS{alertname="DailyJobFailed", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{ labels: "{}", value: 1 }]

  - name: ReconciliationDidNotRun
    interval: 1m
    input_series:
      - { series: 'daily_job_last_success_timestamp_seconds{name="reconciliation"}', values: 0x1600 }
    alert_rule_test:
      - { alertname: ReconciliationDidNotRun, eval_time: 1560m, exp_alerts: [] }
    promql_expr_test:
      - expr: count(ALERTS{alertname="ReconciliationDidNotRun", alertstate="firing"})
        eval_time: 1561m
        exp_samples: [{ labels: "{}", value: 1 }]

  - name: SchedulerNeverRan
    interval: 1m
    input_series:
      - { series: 'up{job="settlement"}', values: 1x70 }
    alert_rule_test:
      - { alertname: SchedulerNeverRan, eval_time: 59m, exp_alerts: [] }
    promql_expr_test:
      - expr: count(ALERTS{alertname="SchedulerNeverRan", alertstate="firing"})
        eval_time: 60m
        exp_samples: [{ labels: "{}", value: 1 }]

  - name: OpenDiscrepancies
    interval: 1m
    input_series:
      - { series: 'open_discrepancies{source="bank"}', values: 0x4 1x5 }
    alert_rule_test:
      - { alertname: OpenDiscrepancies, eval_time: 4m, exp_alerts: [] }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OpenDiscrepancies", alertstate="firing"})
        eval_time: 5m
        exp_samples: [{ labels: "{}", value: 1 }]

  - name: CoverShort
    interval: 1m
    input_series:
      - { series: 'settlement_cover_short', values: 1x20 }
    alert_rule_test:
      - { alertname: CoverShort, eval_time: 14m, exp_alerts: [] }
    promql_expr_test:
      - expr: count(ALERTS{alertname="CoverShort", alertstate="firing"})
        eval_time: 15m
        exp_samples: [{ labels: "{}", value: 1 }]

  - name: PayoutsOverdue
    interval: 1m
    input_series:
      - { series: 'payouts_overdue_sellers_count', values: 2x65 }
    alert_rule_test:
      - { alertname: PayoutsOverdue, eval_time: 59m, exp_alerts: [] }
    promql_expr_test:
      - expr: count(ALERTS{alertname="PayoutsOverdue", alertstate="firing"})
        eval_time: 1h
        exp_samples: [{ labels: "{}", value: 1 }]

  - name: CheckNotProved
    interval: 1m
    input_series:
      - { series: 'settlement_check_verdict{check="cover"}', values: 1x370 }
      - { series: 'settlement_check_verdict{check="bank_evidence"}', values: 0x370 }
      - { series: 'settlement_check_verdict{check="no_dead_letters"}', values: 2x370 }
    alert_rule_test:
      - { alertname: CheckNotProved, eval_time: 359m, exp_alerts: [] }
    promql_expr_test:
      - expr: count by (check) (ALERTS{alertname="CheckNotProved", alertstate="firing"})
        eval_time: 6h
        exp_samples: [{ labels: '{check="cover"}', value: 1 }]

  - name: UnresolvedPayments
    interval: 1m
    input_series:
      - { series: 'payments_oldest_unresolved_age_seconds', values: 0+60x20 }
    alert_rule_test:
      - { alertname: UnresolvedPayments, eval_time: 15m, exp_alerts: [] }
    promql_expr_test:
      - expr: count(ALERTS{alertname="UnresolvedPayments", alertstate="firing"})
        eval_time: 16m
        exp_samples: [{ labels: "{}", value: 1 }]

  - name: PaymentsNeedAPerson
    interval: 1m
    input_series:
      - { series: 'payments_needing_person_count', values: 0x4 1x5 }
    alert_rule_test:
      - { alertname: PaymentsNeedAPerson, eval_time: 4m, exp_alerts: [] }
    promql_expr_test:
      - expr: count(ALERTS{alertname="PaymentsNeedAPerson", alertstate="firing"})
        eval_time: 5m
        exp_samples: [{ labels: "{}", value: 1 }]

  - name: PayoutUnanswered
    interval: 1m
    input_series:
      - { series: 'payouts_oldest_unanswered_age_seconds', values: 86160+60x10 }
    alert_rule_test:
      - { alertname: PayoutUnanswered, eval_time: 4m, exp_alerts: [] }
    promql_expr_test:
      - expr: count(ALERTS{alertname="PayoutUnanswered", alertstate="firing"})
        eval_time: 5m
        exp_samples: [{ labels: "{}", value: 1 }]

  - name: SalesWaiting
    interval: 1m
    input_series:
      - { series: 'settlement_waiting_count', values: 1x70 }
    alert_rule_test:
      - { alertname: SalesWaiting, eval_time: 59m, exp_alerts: [] }
    promql_expr_test:
      - expr: count(ALERTS{alertname="SalesWaiting", alertstate="firing"})
        eval_time: 60m
        exp_samples: [{ labels: "{}", value: 1 }]

  - name: AlarmSounded
    interval: 1m
    input_series:
      - { series: 'settlement_alarms_total{name="outbox_resent"}', values: _x5 1x40 }
    alert_rule_test:
      - { alertname: AlarmSounded, eval_time: 30m, exp_alerts: [] }
    promql_expr_test:
      - expr: count(ALERTS{alertname="AlarmSounded", alertstate="firing"})
        eval_time: 5m
        exp_samples: [{ labels: "{}", value: 1 }]

  - name: OutboxBacklog
    interval: 1m
    input_series:
      - { series: 'outbox_pending_count{instance="a"}', values: 600x4 1001x10 }
      - { series: 'outbox_pending_count{instance="b"}', values: 600x4 1001x10 }
    alert_rule_test:
      - { alertname: OutboxBacklog, eval_time: 9m, exp_alerts: [] }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutboxBacklog", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ labels: "{}", value: 1 }]

  - name: OutboxStalled
    interval: 1m
    input_series:
      - { series: 'outbox_oldest_pending_age_seconds', values: 0+60x10 }
    alert_rule_test:
      - { alertname: OutboxStalled, eval_time: 3m, exp_alerts: [] }
    promql_expr_test:
      - expr: count(ALERTS{alertname="OutboxStalled", alertstate="firing"})
        eval_time: 4m
        exp_samples: [{ labels: "{}", value: 1 }]

  - name: DeadLetters
    interval: 1m
    input_series:
      - { series: 'outbox_dead_letter_count', values: 0x10 }
      - { series: 'consumer_dead_letter_count', values: 0x4 1x5 }
    alert_rule_test:
      - { alertname: DeadLetters, eval_time: 4m, exp_alerts: [] }
    promql_expr_test:
      - expr: count(ALERTS{alertname="DeadLetters", alertstate="firing"})
        eval_time: 5m
        exp_samples: [{ labels: "{}", value: 1 }]

  - name: PublishSlow
    interval: 1m
    input_series:
      - { series: 'outbox_publish_duration_bucket{le="1.0"}', values: 0+1000x19 19900+900x20 }
      - { series: 'outbox_publish_duration_bucket{le="2.5"}', values: 0+1000x40 }
      - { series: 'outbox_publish_duration_bucket{le="+Inf"}', values: 0+1000x40 }
    alert_rule_test:
      - { alertname: PublishSlow, eval_time: 25m, exp_alerts: [] }
    promql_expr_test:
      - expr: count(ALERTS{alertname="PublishSlow", alertstate="firing"})
        eval_time: 35m
        exp_samples: [{ labels: "{}", value: 1 }]

  - name: ConsumerLag
    interval: 1m
    input_series:
      - { series: 'consumer_lag{consumer="settling"}', values: 10001x15 }
    alert_rule_test:
      - { alertname: ConsumerLag, eval_time: 9m, exp_alerts: [] }
    promql_expr_test:
      - expr: count(ALERTS{alertname="ConsumerLag", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ labels: "{}", value: 1 }]

  - name: ConsumerStopped
    interval: 1m
    input_series:
      - { series: 'consumer_lag{consumer="settling"}', values: 3x30 }
      - { series: 'consumer_messages_total{consumer="settling"}', values: 0+5x10 50x20 }
    alert_rule_test:
      - { alertname: ConsumerStopped, eval_time: 20m, exp_alerts: [] }
    promql_expr_test:
      - expr: count(ALERTS{alertname="ConsumerStopped", alertstate="firing"})
        eval_time: 27m
        exp_samples: [{ labels: "{}", value: 1 }]

  - name: SealerBehind
    interval: 1m
    input_series:
      - { series: 'settlement_unsealed_batches', values: 0 2000x30 }
    alert_rule_test:
      - { alertname: SealerBehind, eval_time: 14m, exp_alerts: [] }
    promql_expr_test:
      - expr: count(ALERTS{alertname="SealerBehind", alertstate="firing"})
        eval_time: 17m
        exp_samples: [{ labels: "{}", value: 1 }]

  - name: WebhooksNotDelivered
    interval: 1m
    input_series:
      - { series: 'webhook_backlog_age_seconds', values: 0+60x40 }
    alert_rule_test:
      - { alertname: WebhooksNotDelivered, eval_time: 34m, exp_alerts: [] }
    promql_expr_test:
      - expr: count(ALERTS{alertname="WebhooksNotDelivered", alertstate="firing"})
        eval_time: 37m
        exp_samples: [{ labels: "{}", value: 1 }]

  - name: ConnectorDown
    interval: 1m
    input_series:
      - { series: 'debezium_expected', values: 1x10 }
      - { series: 'debezium_connector_active{slot="s"}', values: 1x4 0x5 }
    alert_rule_test:
      - { alertname: ConnectorDown, eval_time: 6m, exp_alerts: [] }
    promql_expr_test:
      - expr: count(ALERTS{alertname="ConnectorDown", alertstate="firing"})
        eval_time: 7m
        exp_samples: [{ labels: "{}", value: 1 }]

  - name: ConnectorLag
    interval: 1m
    input_series:
      - { series: 'debezium_connector_lag_bytes{slot="s"}', values: 2000000000x15 }
    alert_rule_test:
      - { alertname: ConnectorLag, eval_time: 9m, exp_alerts: [] }
    promql_expr_test:
      - expr: count(ALERTS{alertname="ConnectorLag", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ labels: "{}", value: 1 }]

  - name: RetainedWal
    interval: 1m
    input_series:
      - { series: 'debezium_retained_wal_bytes{slot="s"}', values: 11000000000x10 }
    alert_rule_test:
      - { alertname: RetainedWal, eval_time: 4m, exp_alerts: [] }
    promql_expr_test:
      - expr: count(ALERTS{alertname="RetainedWal", alertstate="firing"})
        eval_time: 5m
        exp_samples: [{ labels: "{}", value: 1 }]

  - name: ProcessDown
    interval: 1m
    input_series:
      - { series: 'up{job="settlement"}', values: 1x4 0x5 }
    alert_rule_test:
      - { alertname: ProcessDown, eval_time: 6m, exp_alerts: [] }
    promql_expr_test:
      - expr: count(ALERTS{alertname="ProcessDown", alertstate="firing"})
        eval_time: 7m
        exp_samples: [{ labels: "{}", value: 1 }]

  - name: SourceUnreachable
    interval: 1m
    input_series:
      - { series: 'settlement_unreadable_gauges', values: 1x5 }
    alert_rule_test:
      - { alertname: SourceUnreachable, eval_time: 1m, exp_alerts: [] }
    promql_expr_test:
      - expr: count(ALERTS{alertname="SourceUnreachable", alertstate="firing"})
        eval_time: 2m
        exp_samples: [{ labels: "{}", value: 1 }]
