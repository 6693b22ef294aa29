agtsbx-saga(5)

# NAME

agtsbx-saga - steps that are undone if a later one fails

# DESCRIPTION

A saga is a YAML file of up to 1 MiB and 10,000 steps, read as in
*agtsbx-profile*(5). Its keys stand at the top, or all beneath "saga". Steps run
one at a time, in the file's order as far as their dependencies allow. Each
command has a sandbox of its own, which starts in the caller's folder and gets no
input. No step can change the saga's file or its profiles.

```
saga:
  id: release
  steps:
    - {id: build, profile: build, run: make, undo: make clean}
    - id: tag
      risk_level: low
      run: git tag v2
      check: git rev-parse v2
      undo: git tag -d v2
      depends_on: [build]
```

# KEYS

*id*, or else *name*
	Up to 128 letters, digits and . \_ : -.

*steps*, *fan_outs*
	Lists; see below.

*substitute*
	For each step that names none.

*description*, *session_id*, *metadata*
	Labels, without effect.

## A step

*id*, *description*
	No two steps or fan-outs have the same id.

*run*, *undo*, *check*
	A string for the shell, or a list of a program and its arguments. *check* runs
	after *run*; if it fails, the attempt has failed.

*execute_api*, *undo_api*
	In place of *run* and *undo*: a path that the host's *curl* POSTs to, behind
	*--base-url*, from outside any sandbox. Rings, quotas, approvals and kills
	apply as to a command. The body is JSON with saga_id, instance, step_id, phase
	and action_id. The Idempotency-Key header stays the same through retries and
	resumes. Only a status of 2xx is a success.

*checkpoint_goal*
	What *check* proves, in words for the report of a failure.

*agent*, *action_id*, *risk_level* or *profile*
	As *--agent-id*, *--action*, *--risk-level* and *--profile*, but an agent's
	stored score always picks the ring, so a new one has ring 3. A check has no
	action. A profile's file is relative to the saga's.

*substitute*
	The agent that takes the step over if its own is quarantined, or killed while a
	command of the step is under way.

*timeout*: 300s, *retries*: 0
	For each command, and up to 10; an undo is retried as often. A refusal or a
	kill is not retried. A quota is waited out if that takes less than the timeout.

*depends_on*
	Ids of steps or fan-outs. To depend on a step of a fan-out is to depend on the
	fan-out's success.

## A fan-out

*id*, *branch_step_ids* or *steps*
	Up to 100 steps that start together.

*policy*: fail-fast, *quorum*
	With fail-fast (or all_must_succeed) every step has to succeed. With quorum
	(majority_must_succeed) more than half have to, or as many as *quorum* says.
	Once that cannot be, the other commands are ended. With best-effort
	(any_must_succeed) all run to their end, and one has to succeed.

# STATES

A step is pending, executing, committed or failed. When the saga fails, its
committed steps are undone in reverse: each is then compensating, compensated or
compensation_failed. A step that failed, or that its fan-out ended, is not undone,
whatever part of its work it had done.

The saga is running, compensating, and then completed, failed (undone cleanly) or
escalated: an undo failed or is missing, and an alert is raised.

# RESUMING

After a crash or an interrupt, *agtsbx saga resume* goes on with the file as it was
at the start, and repeats no committed step. A step that was executing counts as
committed if its *check* passes, and else runs again. So does an undo that was
under way. For an escalated saga, it tries the failed undos again.

# SEE ALSO

*agtsbx*(1), *agtsbx-config*(5)
