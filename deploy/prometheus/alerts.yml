groups:
  - name: filterd
    rules:
      - alert: FilterdDown
        expr: up{job="filterd"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "filterd on {{ $labels.instance }} does not answer"

      - alert: FilterdNextHopFailing
        # Against the mail that got through, so that one lost connection on a busy node is no alarm.
        expr: |
          sum by (instance) (increase(filterd_deferrals_total{cause="next_hop_failed"}[15m]))
            > 0.25 * sum by (instance) (increase(filterd_messages_total[15m]))
        for: 16m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is deferring mail because its next hop fails"

      - alert: FilterdJudgingErrors
        expr: increase(filterd_judging_errors_total[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} passed mail on unjudged; its log names the messages"

      - alert: FilterdStoreDown
        expr: filterd_store_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot read its database; mail flows, but diverted mail is deferred"

      - alert: FilterdStorageFailing
        # A full disk leaves the database readable, so FilterdStoreDown stays silent.
        expr: sum by (instance) (increase(filterd_deferrals_total{cause="storage"}[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is deferring mail that it cannot store; run filterd doctor there"

      - alert: FilterdHistoryDropped
        expr: increase(filterd_history_dropped_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} could not write to its database, so some mail is missing from the history"

      - alert: FilterdDnsFailing
        # Against those that were answered, since spammers' own zones fail all the time.
        expr: |
          sum by (instance) (increase(filterd_dns_lookups_total{outcome="failed"}[15m]))
            > sum by (instance) (increase(filterd_dns_lookups_total{outcome="answered"}[15m])) + 5
        for: 4m
        labels: {severity: critical}
        annotations:
          summary: "Most DNS look-ups of {{ $labels.instance }} fail, so forged mail passes; check its resolver"

      - alert: FilterdDnsListFailing
        expr: |
          sum by (instance, list) (increase(filterd_dns_list_queries_total{outcome!="answered"}[1h]))
            > sum by (instance, list) (increase(filterd_dns_list_queries_total{outcome="answered"}[1h])) + 5
        for: 16m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.list }} refuses or ignores most queries of {{ $labels.instance }}; its log says which"

      - alert: FilterdOutgoingSpam
        # One misjudged message to a few people is no alarm.
        expr: sum by (instance) (increase(filterd_outgoing_recipients_total{verdict="spam"}[1h])) >= 20
        labels: {severity: critical}
        annotations:
          summary: "An account is sending spam; the console names it, at http://{{ $labels.instance }}/?verdict=outgoing+spam"

      - alert: FilterdRecipientLimitReached
        expr: |
          sum by (instance) (increase(filterd_deferrals_total{cause="rate"}[1h])) > 0
            or sum by (instance) (increase(filterd_refusals_total{cause="rate"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: "An account is at outgoing.recipients_per_hour; the log of {{ $labels.instance }} names it"

      - alert: FilterdModelStale
        # A site that has gathered no feedback has nothing to retrain on.
        expr: |
          time() - filterd_model_created_timestamp_seconds > 30 * 86400
            and on (instance) min by (instance) (filterd_samples) >= 100
        for: 1d
        labels: {severity: warning}
        annotations:
          summary: "The model on {{ $labels.instance }} is over 30 days old; run filterd retrain and read its reason"

      - alert: FilterdSpamShareShifted
        # Whole days, since the share of spam is always higher at night.
        expr: |
          abs(
              sum(increase(filterd_messages_total{verdict="spam"}[1d]))
            / sum(increase(filterd_messages_total{verdict=~"spam|ham"}[1d]))
            - sum(increase(filterd_messages_total{verdict="spam"}[7d] offset 1d))
            / sum(increase(filterd_messages_total{verdict=~"spam|ham"}[7d] offset 1d))
          ) > 0.25
            and sum(increase(filterd_messages_total{verdict=~"spam|ham"}[1d])) >= 100
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The share of spam is over 25 points away from last week's"

      - alert: FilterdFalsePositivesRising
        # Every node exports the whole site's reports, hence max.
        expr: |
          max(increase(filterd_reported_false_positives_total[1d])) >= 3
            unless max(increase(filterd_reported_false_positives_total[1d]))
              <= 3 * max(increase(filterd_reported_false_positives_total[7d] offset 1d)) / 7
        labels: {severity: warning}
        annotations:
          summary: "Users are rescuing three times as much mail as usual; consider filterd model rollback"
