agtsbx-profile(5)

# NAME

agtsbx-profile - what a job may do in an agtsbx sandbox

# DESCRIPTION

A profile is a YAML file. Four are built in: *low*, *medium*, *high* and *build*.
"agtsbx profile show _name_" prints their values.

```
extends: medium
resources: {memory: 2g, cpu: 2, timeout: 30m}
execution: {max_processes: 200}
network: {allow: [npm.example.com, "db.internal:5432"]}
filesystem: {workspace: rw, read_only: [~/data], hide: ["**/*.pem"]}
commands: {deny: [git push], allow: [curl]}
environment: {pass: [NPM_*], default_env: {NODE_ENV: test}}
```

A name is looked for as _name_.yaml, _name_-risk.yaml or the same with .yml, in
$AGTSBX_PROFILE_DIR, ~/.config/agtsbx/profiles and /etc/agtsbx/profiles, and then
among the built-in profiles. It is never looked for in the workspace.

With *extends*, scalars replace and lists add. A file without it extends the
built-in profile of its *risk_level*, medium by default. If such a file takes the
place of a built-in profile, its lists of denied commands, shell tools, hidden
paths and blocked modules replace that profile's.

Relative paths start at the file's folder, and "~" is the caller's home.

# TWO PROFILES AT ONCE

A request to a server may ask for a higher risk level than the operator gave it,
and a score or the code scan may pick one. The run is then also held to the
operator's profile, which is called its ceiling. The options are applied to each
of the two, and the run gets only what both allow:

- Limits, quotas, switches and modes take the stricter value.
- Whatever either hides, blocks, denies, monitors or records stays so. A "!"
  pattern spares only what its own profile hides.
- Paths, hosts, ports, passed variables and lists of allowed commands or modules
  keep what both have. A path is writable only if it is in both. A host that one
  allows only by a wildcard is reached only at a public address.
- *default_env* keeps the variables that both set, with the ceiling's values. PATH
  and *image* are the ceiling's.

# FORMAT

UTF-8, UTF-16 or UTF-32, with any line ending, and one document. Words ignore
case, keys do not. Numbers may be quoted. Anchors and merge keys work, and
top-level keys that start with "x-" or "." may hold them. A list of one item may
be written as that item, and a section may be empty.

An unknown or duplicate key, a tab as indentation, a decimal comma and a curly
quote are errors, given with file and line. The limits are 1 MiB, 32 levels of
nesting, 32 files in a chain of *extends*, 100,000 values with aliases written
out, 10,000 items in a list and 2,000 denied commands.

# KEYS

*extends*
	A name or a path.

*name*, *description*
	For people.

*risk_level*
	low, medium or high: the level that the records name.

*ring*
	1, 2 or 3: the ring when neither a score nor *--ring* is given.

## Limits

Each takes what its option in *agtsbx*(1) does. Where one file names a limit by
two keys, the stricter wins.

*resources.memory*, *resources.cpu*, *resources.timeout*, *resources.storage*++
*execution.max_processes* or *resources.pids*++
*execution.max_open_files* or *execution.max_file_descriptors*++
*execution.max_file_size*++
*filesystem.temp_size*
	In that order: *--memory*, *--cpu*, *--timeout*, *--storage*,
	*--max-processes*, *--max-open-files*, *--max-file-size* and *--tmp-size*.

*resources.ttl*, *resources.idle_timeout*, *resources.on_limit*
	As *--ttl*, *--idle-timeout* and *--on-limit*. The first two are for live
	sandboxes, and a single run has no use for them.

## filesystem

*workspace*
	ro, rw, scratch or none. At ring 3 it is always none.

*read_only*, *writable_paths*
	Host paths to show; they have to exist. In *writable_paths*, /tmp is the private one and
	/workspace means "workspace: rw". At ring 3 all are read-only, and the run
	says so.

*hide*
	Patterns, as for *--hide*. One that starts with "!" spares what earlier ones
	matched. A path that an option names is spared too. A pattern may be up to
	4096 bytes long.

*blocked_paths*
	Paths that are taken out of the sandbox, except for the command itself, what
	it needs to start, and what an option names. A blocked /dev keeps null, zero,
	random and urandom.

*allowed_mounts*
	If given, options may name only paths beneath these.

*host_etc*
	minimal (what runtimes need) or full (all of it, read-only).

*path_folders*
	Which folders on PATH outside /usr and /opt are shown: toolchains (those that
	are recognised, and the command's own) or all.

*noexec_tmp*
	Nothing in temporary space can be executed.

## commands

*deny*, *allow*, *only*
	As *--deny*, *--allow-command* and *--only*. *allow* lifts inherited denials.

*only_paths*
	As *only*, for programs by their path, or any program in a folder. They need
	not exist yet. /tmp lets temporary files be run. Not at ring 3.

*shell_tools*
	What a shell may still run at ring 3.

## execution

*allow_compilation*
	false denies compilers, assemblers and linkers, and refuses Go and Rust.

*allow_package_install*
	false denies system package managers, and the install commands of pip, npm,
	yarn, pnpm, gem, cargo and go.

*shell_access*
	none or false denies shells, unless the job itself is one. limited, full and
	true all allow them.

## environment

*pass*
	Names or _prefix_\* patterns to pass from the caller.

*default_env*
	Variables to set.

*allow_custom_env*
	false refuses *--env*.

*restricted_env*
	Names that *--env* may not set.

## security

*user*
	_uid_:_gid_ inside, not 0.

*seccomp*
	strict, or default, which also allows what debuggers and sanitisers need.

*apparmor*
	default or confined: the run enters agt-sandbox-profile if that is loaded.
	unconfined: it does not.

*capabilities.drop*, *capabilities.add*, *no_new_privileges*, *drop_all_caps*, *disable_setuid*, *read_only_code*, *mask_proc*
	These always hold. A value that asks for less is an error.

## network

*allow*
	Rules, as for *--allow-net*. They turn the gateway on, and replace an
	inherited "\*". An empty list allows nothing.

*mode*
	none, allowlist, host, or bridge, which is allowlist with "\*" if there is no
	list. At ring 2, host becomes bridge, and the run says so. At ring 3 it is
	always none.

*ports*
	As *--publish*.

*disable_loopback*
	The sandbox's own loopback stays down, unless a port is passed.

## logging

*record_all_output*
	The summary keeps the first 1 MiB of each output stream.

*alert_on_violations*
	A violation or a threat raises an alert.

## rate_limits

What one agent may use at this profile's level. The first three take "unlimited".

*max_executions_per_hour*, *max_executions_per_day*, *max_cpu_time_per_hour*
	A run is refused while one of them is used up.

*cooldown_period*
	The pause between the end of one run and the start of the next.

## monitoring

What they find is a threat in the result and an event. It stops nothing.

*syscall_monitoring*
	Records every program that is started. Refused calls always are.

*file_access_monitoring*
	As *--trace*, on the native back end.

*network_attempt_detection*
	With no network, records attempts to reach an address beyond loopback.

*privilege_escalation_detection*
	Notes privilege calls, and attempts to run sudo or su.

*detect_anomalies*
	Notes a flood of denials.

*pattern_matching*
	Any of crypto_mining, port_scanning, data_exfiltration and reverse_shells.
	An item "none" drops the inherited ones.

## kill_switches

A list of these words; an item "none" drops the inherited ones. A run that sets
one off is a violation.

*network_access_attempt*
	Ends the run at its first refused connection, or name refused by the gateway.

*privilege_escalation_attempt*
	Ends it at a call that would make it root, mount, make or enter a namespace,
	set a setuid bit, or administer the machine.

*suspicious_syscalls*
	Ends it at a call for keyrings, BPF, tracing, raw sockets and the like.

*fork_bomb_detection*, *excessive_memory_usage*, *excessive_cpu_usage*
	The limits end a run anyway. These make that a violation: too many processes,
	too much memory, or a timeout after using over half of its CPU share.

## languages

Under *python*, *node*, *bash*, *go* and *rust*:

*enabled*
	false refuses *--code* in that language.

*blocked_modules*, *unblocked_modules* (python, node)
	What the *--code* file itself may not import, and what is taken off the
	inherited list. For Python, eval, exec, compile and \_\_import\_\_ may be
	listed too. This is a guard rail: what the file's imports import is not
	checked.

*allowed_modules* (python, node)
	"all", or a list. Any module that is not in the list is blocked, even if the
	list is empty.

*interpreter_only* (python, node)
	true makes *allowed_modules* an empty list, if it is not a list already.

*restricted* (node), *restricted_mode* (bash)
	No code from strings; a restricted shell.

*blocked_commands*, *restricted_commands* (bash)
	As *commands.deny*.

*image*
	For *--backend docker* and *export k8s*, and without effect elsewhere.

## Keys without effect

These are understood, so that profiles written for other launchers load. "agtsbx
profile check" lists those in a file, each with its reason.

*network.dns*, *logging.level*, *logging.output*
	The gateway answers names, and the caller chooses what is logged where.

*filesystem.readonly_root*, *execution.disable_fork_bomb*, *logging.enabled*, *logging.metrics*, *logging.audit_syscalls*
	These hold even if they are false.

# SEE ALSO

*agtsbx*(1), *agtsbx-config*(5)
