groups:
  - name: haru
    rules:
      - alert: HaruStalled
        expr: time() - max(haru_last_sweep_timestamp_seconds) > 60 or absent(haru_last_sweep_timestamp_seconds)
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No sweep is running. Check schedulers, workers, Redis and PostgreSQL with `haru doctor`.
      - alert: HaruTransactionalMailLate
        expr: max by (sender) (haru_mail_backlog_age_seconds{class="transactional"}) > 60
        for: 2m
        labels: {severity: page}
        annotations:
          summary: Transactional mail of sender {{ $labels.sender }} has waited over a minute.
      - alert: HaruTransportPaused
        expr: max by (sender) (haru_mail_backlog{held="transport"}) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: The transport of sender {{ $labels.sender }} takes no mail. `haru mail status` says why.
      - alert: HaruMailUnknown
        expr: max(haru_mail_unknown) > 0
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value }} mails wait for an operator: `haru mail list --status unknown`."
      - alert: HaruMailFailing
        expr: >-
          sum by (transport) (rate(haru_mail_outcomes_total{outcome="failed"}[15m]))
          / sum by (transport) (rate(haru_mail_outcomes_total[15m])) > 0.1
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: Over a tenth of the mail on transport {{ $labels.transport }} fails.
      - alert: HaruDailyLimitNear
        expr: max by (scope, name) (haru_mail_daily_used / haru_mail_daily_limit) > 0.9
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.scope }} {{ $labels.name }} has used 90% of its daily limit."
      - alert: HaruScheduleFailed
        expr: max by (schedule) (haru_schedule_last_failed) == 1
        labels: {severity: ticket}
        annotations:
          summary: The last run of {{ $labels.schedule }} failed.
      - alert: HaruPurgeOverdue
        expr: time() - max(haru_schedule_last_success_timestamp_seconds{schedule="purge"}) > 26 * 3600
        labels: {severity: ticket}
        annotations:
          summary: The purge has not succeeded for over a day.
      - alert: HaruTasksRefused
        expr: delta(max(asynq_tasks_enqueued_total{queue="haru", state="archived"})[15m:]) > 0
        labels: {severity: ticket}
        annotations:
          summary: Some email:send tasks were archived. asynqmon shows why.
