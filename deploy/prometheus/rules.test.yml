# promtool test rules rules.test.yml
# Each rule is quiet while all is well, and then fires.
rule_files: [rules.yml]

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="weighpoint-page"}', values: 1x19 0x200}
    alert_rule_test:
      - {alertname: WeighpointDown, eval_time: 19m}
      - alertname: WeighpointDown
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: page, job: weighpoint-page}
            exp_annotations:
              summary: A process does not answer. Read its log.

  - interval: 1m
    input_series:
      - {series: 'up{job="weighpoint-worker"}', values: 1x19 stale}
    alert_rule_test:
      - {alertname: WeighpointNoWorker, eval_time: 19m}
      - alertname: WeighpointNoWorker
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: No worker runs. Events wait in Kafka, and no alert is decided.

  - interval: 1m
    input_series:
      - {series: 'weighpoint_live', values: 1x19 0x200}
    alert_rule_test:
      - {alertname: WeighpointStalled, eval_time: 19m}
      - alertname: WeighpointStalled
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: A process is up but makes no progress. Restart it.

  - interval: 1m
    input_series:
      - {series: 'weighpoint_ready', values: 1x9 0 0 1x7 0x200}
    alert_rule_test:
      - {alertname: WeighpointNotReady, eval_time: 19m}
      - alertname: WeighpointNotReady
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: The database, Redis or Kafka is away or full. Run weighpoint doctor.

  - interval: 1m
    input_series:
      - {series: 'weighpoint_watermark_delay_seconds', values: 1x19 60+60x200}
    alert_rule_test:
      - {alertname: WeighpointBehind, eval_time: 19m}
      - alertname: WeighpointBehind
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: The workers are behind Kafka, so alerts wait. Add workers if the lag grows.

  - interval: 1m
    input_series:
      - {series: 'weighpoint_deadline_delay_seconds', values: 30x19 60+60x200}
    alert_rule_test:
      - {alertname: WeighpointDeadlinesLate, eval_time: 19m}
      - alertname: WeighpointDeadlinesLate
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: Silent participants are not being looked at.

  - interval: 1m
    input_series:
      - {series: 'weighpoint_outbox_age_seconds{queue="kafka-alerts"}', values: 0x19 60+60x200}
      - {series: 'weighpoint_outbox_age_seconds{queue="notify:night"}', values: 30000x220}
    alert_rule_test:
      - {alertname: WeighpointOutboxStuck, eval_time: 19m}
      - alertname: WeighpointOutboxStuck
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: page, queue: kafka-alerts}
            exp_annotations:
              summary: Messages for kafka-alerts are not leaving.

  - interval: 1m
    input_series:
      - {series: 'weighpoint_delivery_failures_total{queue="notify:crm"}', values: 0x19 1+1x200}
      - {series: 'weighpoint_outbox_depth{queue="notify:crm"}', values: 0x19 4x200}
      - {series: 'weighpoint_delivery_failures_total{queue="notify:flaky"}', values: 0+1x220}
      - {series: 'weighpoint_delivered_total{queue="notify:flaky"}', values: 0+9x220}
      - {series: 'weighpoint_outbox_depth{queue="notify:flaky"}', values: 1x220}
    alert_rule_test:
      - {alertname: WeighpointDeliveryFailing, eval_time: 19m}
      - alertname: WeighpointDeliveryFailing
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: page, queue: "notify:crm"}
            exp_annotations:
              summary: Sends to notify:crm keep failing. They are retried.

  - interval: 1m
    input_series:
      - {series: 'weighpoint_stopped_feeds{scope="source"}', values: 0x19 1x200}
    alert_rule_test:
      - {alertname: WeighpointFeedStopped, eval_time: 19m}
      - alertname: WeighpointFeedStopped
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: page, scope: source}
            exp_annotations:
              summary: A source has gone quiet. weighpoint doctor names it.

  - interval: 1m
    input_series:
      - {series: 'weighpoint_last_event_age_seconds', values: 690000+60x220}
    alert_rule_test:
      - {alertname: WeighpointNoEvents, eval_time: 19m}
      - alertname: WeighpointNoEvents
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations:
              summary: No event has come for over a week.

  - interval: 1m
    input_series:
      - {series: 'weighpoint_events_total{outcome="rejected"}', values: 0+1x19 20+50x200}
      - {series: 'weighpoint_events_total{outcome="added"}', values: 0+50x220}
    alert_rule_test:
      - {alertname: WeighpointManyRejected, eval_time: 19m}
      - alertname: WeighpointManyRejected
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations:
              summary: Over a tenth of the input is rejected. A sender may have changed its format.

  - interval: 1m
    input_series:
      - {series: 'weighpoint_set_aside', values: 0x19 1x200}
    alert_rule_test:
      - {alertname: WeighpointSetAside, eval_time: 19m}
      - alertname: WeighpointSetAside
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: The monitor fails on an event or a participant. Run weighpoint doctor.

  - interval: 1m
    input_series:
      - {series: 'weighpoint_incidents_total{kind="store_rewound"}', values: _x20 1x200}
      - {series: 'weighpoint_incidents_total{kind="topic_lost"}', values: 0x220}
    alert_rule_test:
      - {alertname: WeighpointDataLoss, eval_time: 19m}
      - alertname: WeighpointDataLoss
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: page, kind: store_rewound}
            exp_annotations:
              summary: The database or Kafka has gone back (store_rewound). docs/faults.md says what comes back.

  - interval: 1m
    input_series:
      - {series: 'weighpoint_snapshot_delay_seconds', values: 0x19 60+60x200}
    alert_rule_test:
      - {alertname: WeighpointSnapshotLate, eval_time: 19m}
      - alertname: WeighpointSnapshotLate
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations:
              summary: No snapshot could be saved. Check the folder and its disk.

  - interval: 1m
    input_series:
      - {series: 'weighpoint_model_problems', values: 0x19 1x200}
    alert_rule_test:
      - {alertname: WeighpointModelRefused, eval_time: 19m}
      - alertname: WeighpointModelRefused
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations:
              summary: A new model file was refused, and the old model goes on.

  - interval: 1m
    input_series:
      - {series: 'weighpoint_model_stopped{model="engagement",program="online"}', values: 0x19 1x200}
      - {series: 'weighpoint_model_check_age_seconds', values: 172000+60x200}
    alert_rule_test:
      - {alertname: WeighpointModelStopped, eval_time: 19m}
      - alertname: WeighpointModelStopped
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: ticket, model: engagement, program: online}
            exp_annotations:
              summary: engagement no longer passes its check in online, and has stopped alerting.
      - {alertname: WeighpointModelUnchecked, eval_time: 19m}
      - alertname: WeighpointModelUnchecked
        eval_time: 90m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations:
              summary: The nightly check of the models is not finishing. Run weighpoint models.

  - interval: 1m
    input_series:
      - {series: 'weighpoint_score_drift{model="engagement"}', values: 0.4x1600}
      - {series: 'weighpoint_model_info{model="engagement",data="real"}', values: 1x1600}
      - {series: 'weighpoint_score_drift{model="intake"}', values: 0.9x1600}
      - {series: 'weighpoint_model_info{model="intake",data="simulated"}', values: 1x1600}
    alert_rule_test:
      - {alertname: WeighpointScoreDrift, eval_time: 19m}
      - alertname: WeighpointScoreDrift
        eval_time: 25h
        exp_alerts:
          - exp_labels: {severity: ticket, model: engagement}
            exp_annotations:
              summary: The scores of engagement no longer look like its training. Train it again.
