# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 2m

tests:
  - name: a node stops answering, and another loses its database
    interval: 1m
    input_series:
      - {series: 'up{job="filterd", instance="a"}', values: 1x10 0x20}
      - {series: 'filterd_store_up{instance="b"}', values: 1x10 0x20}
    alert_rule_test:
      - {eval_time: 12m, alertname: FilterdDown}
      - eval_time: 20m
        alertname: FilterdDown
        exp_alerts:
          - exp_labels: {severity: critical, job: filterd, instance: a}
            exp_annotations: {summary: filterd on a does not answer}
      - {eval_time: 12m, alertname: FilterdStoreDown}
      - eval_time: 20m
        alertname: FilterdStoreDown
        exp_alerts:
          - exp_labels: {severity: warning, instance: b}
            exp_annotations: {summary: "b cannot read its database; mail flows, but diverted mail is deferred"}

  - name: a dead next hop fires; a busy node's few failures and an idle node's single one do not
    interval: 1m
    input_series:
      - {series: 'filterd_deferrals_total{instance="dead", cause="next_hop_failed"}', values: 0+1x60}
      - {series: 'filterd_messages_total{instance="dead"}', values: 500x60}
      - {series: 'filterd_deferrals_total{instance="busy", cause="next_hop_failed"}', values: 0+1x60}
      - {series: 'filterd_messages_total{instance="busy"}', values: 0+100x60}
      - {series: 'filterd_deferrals_total{instance="idle", cause="next_hop_failed"}', values: 0x10 1x50}
      - {series: 'filterd_messages_total{instance="idle"}', values: 0x60}
    alert_rule_test:
      - eval_time: 24m
        alertname: FilterdNextHopFailing
        exp_alerts:
          - exp_labels: {severity: critical, instance: dead}
            exp_annotations: {summary: dead is deferring mail because its next hop fails}

  - name: one judging error fires, and clears
    interval: 1m
    input_series:
      - {series: 'filterd_judging_errors_total{instance="a"}', values: 0x10 1x60}
    alert_rule_test:
      - {eval_time: 8m, alertname: FilterdJudgingErrors}
      - eval_time: 14m
        alertname: FilterdJudgingErrors
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: a passed mail on unjudged; its log names the messages}
      - {eval_time: 60m, alertname: FilterdJudgingErrors}

  - name: a dead resolver and a list that refuses fire; some broken zones do not
    interval: 1m
    input_series:
      - {series: 'filterd_dns_lookups_total{instance="dead", outcome="failed"}', values: 0+3x60}
      - {series: 'filterd_dns_lookups_total{instance="dead", outcome="answered"}', values: 500x60}
      - {series: 'filterd_dns_lookups_total{instance="busy", outcome="failed"}', values: 0+3x60}
      - {series: 'filterd_dns_lookups_total{instance="busy", outcome="answered"}', values: 0+30x60}
      - {series: 'filterd_dns_list_queries_total{instance="busy", list="a.example", outcome="refused"}', values: 0+5x60}
      - {series: 'filterd_dns_list_queries_total{instance="busy", list="a.example", outcome="answered"}', values: 0x60}
      - {series: 'filterd_dns_list_queries_total{instance="busy", list="b.example", outcome="failed"}', values: 0+1x60}
      - {series: 'filterd_dns_list_queries_total{instance="busy", list="b.example", outcome="answered"}', values: 0+4x60}
    alert_rule_test:
      - eval_time: 20m
        alertname: FilterdDnsFailing
        exp_alerts:
          - exp_labels: {severity: critical, instance: dead}
            exp_annotations: {summary: "Most DNS look-ups of dead fail, so forged mail passes; check its resolver"}
      - eval_time: 30m
        alertname: FilterdDnsListFailing
        exp_alerts:
          - exp_labels: {severity: warning, instance: busy, list: a.example}
            exp_annotations: {summary: a.example refuses or ignores most queries of busy; its log says which}

  - name: a stolen account fires, and one misjudged message does not
    interval: 1m
    input_series:
      - {series: 'filterd_outgoing_recipients_total{instance="a", verdict="spam", action="relay"}', values: 0x10 100x50}
      - {series: 'filterd_deferrals_total{instance="a", cause="rate"}', values: 0x10 6x50}
      - {series: 'filterd_outgoing_recipients_total{instance="b", verdict="spam", action="relay"}', values: 0x10 3x50}
      - {series: 'filterd_deferrals_total{instance="b", cause="rate"}', values: 0x60}
    alert_rule_test:
      - eval_time: 14m
        alertname: FilterdOutgoingSpam
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: "An account is sending spam; the console names it, at http://a/?verdict=outgoing+spam"}
      - eval_time: 14m
        alertname: FilterdRecipientLimitReached
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: An account is at outgoing.recipients_per_hour; the log of a names it}

  - name: an old model fires only where there is feedback
    interval: 4m
    input_series:
      - {series: 'filterd_model_created_timestamp_seconds{instance="a"}', values: -2505600x1100} # 29 days old at first
      - {series: 'filterd_samples{instance="a", label="spam"}', values: 500x1100}
      - {series: 'filterd_model_created_timestamp_seconds{instance="new"}', values: -2505600x1100}
      - {series: 'filterd_samples{instance="new", label="spam"}', values: 5x1100}
    alert_rule_test:
      - {eval_time: 36h, alertname: FilterdModelStale}
      - eval_time: 50h
        alertname: FilterdModelStale
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: The model on a is over 30 days old; run filterd retrain and read its reason}

  - name: after eight steady days, spam vanishes and rescues multiply
    interval: 1h
    input_series:
      - {series: 'filterd_messages_total{verdict="ham"}', values: 0+50x220}
      - {series: 'filterd_messages_total{verdict="spam"}', values: 0+50x192 9600x28}
      - {series: 'filterd_reported_false_positives_total{instance="a"}', values: 0+0.2x192 40+2x28}
    alert_rule_test:
      - {eval_time: 192h, alertname: FilterdSpamShareShifted}
      - eval_time: 216h
        alertname: FilterdSpamShareShifted
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: The share of spam is over 25 points away from last week's}
      - {eval_time: 192h, alertname: FilterdFalsePositivesRising}
      - eval_time: 216h
        alertname: FilterdFalsePositivesRising
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Users are rescuing three times as much mail as usual; consider filterd model rollback}

  - name: a full disk defers mail and loses history; other deferrals are no storage fault
    interval: 1m
    input_series:
      - {series: 'filterd_deferrals_total{instance="full", cause="storage"}', values: 0x10 1+1x20}
      - {series: 'filterd_deferrals_total{instance="slow", cause="timeout"}', values: 0+1x30}
      - {series: 'filterd_history_dropped_total{instance="full"}', values: 0x10 50x20}
    alert_rule_test:
      - {eval_time: 8m, alertname: FilterdStorageFailing}
      - eval_time: 20m
        alertname: FilterdStorageFailing
        exp_alerts:
          - exp_labels: {severity: critical, instance: full}
            exp_annotations: {summary: full is deferring mail that it cannot store; run filterd doctor there}
      - {eval_time: 8m, alertname: FilterdHistoryDropped}
      - eval_time: 20m
        alertname: FilterdHistoryDropped
        exp_alerts:
          - exp_labels: {severity: warning, instance: full}
            exp_annotations: {summary: "full could not write to its database, so some mail is missing from the history"}
