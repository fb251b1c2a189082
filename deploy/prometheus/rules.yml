# Alerts about Weighpoint itself. rules.test.yml shows when each fires.
groups:
  - name: weighpoint
    rules:
      - alert: WeighpointDown
        expr: up{job=~"weighpoint.*"} == 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: A process does not answer. Read its log.

      - alert: WeighpointNoWorker # drop this one if you run without Kafka
        expr: absent(up{job="weighpoint-worker"} == 1)
        for: 5m
        labels: {severity: page}
        annotations:
          summary: No worker runs. Events wait in Kafka, and no alert is decided.

      - alert: WeighpointStalled
        expr: weighpoint_live == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: A process is up but makes no progress. Restart it.

      - alert: WeighpointNotReady
        expr: weighpoint_ready == 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: The database, Redis or Kafka is away or full. Run weighpoint doctor.

      - alert: WeighpointBehind
        expr: max(weighpoint_watermark_delay_seconds) > 300
        for: 10m
        labels: {severity: page}
        annotations:
          summary: The workers are behind Kafka, so alerts wait. Add workers if the lag grows.

      - alert: WeighpointDeadlinesLate
        expr: max(weighpoint_deadline_delay_seconds) > 900
        for: 10m
        labels: {severity: page}
        annotations:
          summary: Silent participants are not being looked at.

      - alert: WeighpointOutboxStuck
        expr: >-
          max by (queue) (weighpoint_outbox_age_seconds{queue=~"kafka-.*"} > 300
          or weighpoint_outbox_age_seconds > 86400)
        for: 5m
        labels: {severity: page}
        annotations:
          summary: Messages for {{ $labels.queue }} are not leaving.

      - alert: WeighpointDeliveryFailing
        expr: >-
          (sum by (queue) (increase(weighpoint_delivery_failures_total[1h])) > 3
          unless sum by (queue) (increase(weighpoint_delivered_total[15m])) > 0)
          and max by (queue) (weighpoint_outbox_depth) > 0
        for: 15m
        labels: {severity: page}
        annotations:
          summary: Sends to {{ $labels.queue }} keep failing. They are retried.

      - alert: WeighpointFeedStopped
        expr: max by (scope) (weighpoint_stopped_feeds) > 0
        for: 15m
        labels: {severity: page}
        annotations:
          summary: A {{ $labels.scope }} has gone quiet. weighpoint doctor names it.

      - alert: WeighpointNoEvents
        expr: min(weighpoint_last_event_age_seconds) > 8 * 86400
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: No event has come for over a week.

      - alert: WeighpointManyRejected
        expr: >-
          sum(increase(weighpoint_events_total{outcome="rejected"}[1h]))
          > 10 + 0.1 * sum(increase(weighpoint_events_total[1h]))
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: Over a tenth of the input is rejected. A sender may have changed its format.

      - alert: WeighpointSetAside
        expr: max(weighpoint_set_aside) > 0
        labels: {severity: page}
        annotations:
          summary: The monitor fails on an event or a participant. Run weighpoint doctor.

      - alert: WeighpointDataLoss
        expr: >-
          count by (kind) (increase(weighpoint_incidents_total[1h]) > 0
          or (weighpoint_incidents_total > 0
          unless weighpoint_incidents_total offset 1h))
        labels: {severity: page}
        annotations:
          summary: The database or Kafka has gone back ({{ $labels.kind }}). docs/faults.md says what comes back.

      - alert: WeighpointSnapshotLate
        expr: max(weighpoint_snapshot_delay_seconds) > 1800
        labels: {severity: ticket}
        annotations:
          summary: No snapshot could be saved. Check the folder and its disk.

      - alert: WeighpointModelRefused
        expr: max(weighpoint_model_problems) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: A new model file was refused, and the old model goes on.

      - alert: WeighpointModelStopped
        expr: max by (model, program) (weighpoint_model_stopped) > 0
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.model }} no longer passes its check in {{ $labels.program }}, and has stopped alerting."

      - alert: WeighpointModelUnchecked
        expr: max(weighpoint_model_check_age_seconds) > 2 * 86400
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: The nightly check of the models is not finishing. Run weighpoint models.

      - alert: WeighpointScoreDrift
        expr: >-
          max by (model) (weighpoint_score_drift) > 0.25
          and on (model) weighpoint_model_info{data="real"}
        for: 1d
        labels: {severity: ticket}
        annotations:
          summary: The scores of {{ $labels.model }} no longer look like its training. Train it again.
