agtsbx-config(5)

# NAME

agtsbx-config - trust, quotas, actions, approvals and alerts

# DESCRIPTION

The configuration holds what is not per job, and is optional. One file is read:
*--config*, else $AGTSBX_CONFIG, else config.yaml or config.yml in
~/.config/agtsbx, else in /etc/agtsbx. Its YAML is as in *agtsbx-profile*(5). No
sandbox can change it, nor the keys and programs that it names.

Each key is given with its default. A limit on a count, and *retention*, also
take "unlimited".

# KEYS

## trust

*initial*: 0.5, *on_success*: 0.05, *on_failure*: -0.1
	A new agent's score, and what a run does to it.

*earn_ceiling*: 0.75
	Runs lift a score no higher.

*failure*: nonzero-exit
	With violation, only violations lower the score.

*thresholds*: {low: 0.8, medium: 0.5, ring_1: 0.95, ring_2: 0.6}
	The least score for each level and ring.

## limits

*max_concurrent*: 50, *max_per_hour*: 1000
	For all agents together.

*ring_calls_per_minute*: {1: 1000, 2: 100, 3: 10}
	For each agent.

## quarantine

*violations*: 3, *window*: 24h
	So many violations within that time quarantine an agent.

*grace*: 300s
	How long what is running may then go on.

## actions

Each entry is an id, _prefix_.\* or \*, as *--action* names it. Ids ignore case.

*ring*
	0 to 3: the ring that a run needs for it. No run has ring 0.

*risk_weight*, *reversible*
	0 to 1, and true or false. The section *approvals* goes by them.

*approval*
	true makes each such run wait for a person.

What an entry leaves out comes from a wider one, or else from the table. An entry
that is wider than one of the table's can only tighten it.

[[ *Action*
:[ *Ring*
:[ *Risk weight*
:[ *Reversible*
|  file.read
:  3
:  0.1
:  yes
|  file.write
:  2
:  0.5
:  yes
|  deploy.\*
:  1
:  0.9
:  no
|  admin.\*
:  0
:  1
:  no
|  any other
:  1
:  0.9
:  no

## rings, agents

Each entry is a ring's number, or an agent's id or "anonymous". A run is held to
the lists of both its ring and its agent, and no option lifts them.

*allow_actions*, *deny_actions*
	Patterns, as above. With *allow_actions*, a run has to name one of them.

*allow_commands*
	As *--only*, but the shell of *-c* and the interpreter of *--code* have to be
	listed too.

*deny_commands*
	As *--deny*.

## approvals

*commands*
	Rules, as for *--deny*. Such a command waits for approval when it is the
	run's own, or stands plainly in the string of *-c*. Otherwise it is denied,
	which is no violation.

*risk_weight*: none, *irreversible*: false
	Actions of at least that weight, or those that are not reversible, wait too.

*timeout*: 300s
	Then the run is rejected.

*prompt*: true
	Whether a caller on a terminal is asked. Turn it off if an agent can type
	into the terminal that agtsbx runs on.

## elevation

*ttl*: 300s, *max_ttl*: 1h, *ring_1_score*: 0.85, *ring_2_score*: 0.5
	An elevation's usual and longest time, and the stored score that it needs.

*keys*
	Files with the Ed25519 public keys, in PEM form, whose attestations count.

## scan

Each entry is a category of what *--code* is searched for. Built in are network
(0.2), file_operations (0.1), code_execution (0.3) and sensitive_data (0.2).

*penalty*
	What a match takes off the score that picks this run's level.

*patterns*
	Up to 200, for RE2, in place of the built-in ones. "^" and "$" match at each
	line, and "(?i)" folds only ASCII.

## monitors

*destinations*: 10, *upload*: 10m, *denials*: 50
	So many refused hosts or ports are a port scan; so much sent to one host, and
	more than came back, is exfiltration; so many denials are an anomaly.

## alerts

*failure_rate*: 0.5, *min_runs*: 5, *runs_per_hour*: 100
	For each agent, over the last hour.

*share_of_limit*: 0.9
	Of a run's memory or time, or of an hourly quota.

*repeat_after*: 1h
	Each of those is raised for an agent at most so often.

## notify

*command*
	A program and its arguments, which gets each alert as JSON on standard input.
	It runs outside any sandbox, in /, and its output is dropped. A bare name is
	looked for in /usr/local/bin, /usr/bin and /bin. Of the caller's variables it
	gets HOME, LANG, TZ, HTTPS_PROXY, ALL_PROXY, NO_PROXY and DBUS_SESSION_BUS_ADDRESS.

*timeout*: 10s
	Then it is killed.

## Others

*retention*: 30d
	What *agtsbx gc* keeps.

*lock_timeout*: 5s
	How long to wait for the database.

# EXAMPLE

```
trust: {failure: violation}
actions:
  db.migrate: {ring: 2, risk_weight: 0.9, reversible: false, approval: true}
agents:
  reviewer: {allow_actions: [file.read], deny_commands: [git push]}
notify: {command: [/usr/local/bin/page-admin]}
```

# SEE ALSO

*agtsbx*(1), *agtsbx-profile*(5)
