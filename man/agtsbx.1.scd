agtsbx(1)

# NAME

agtsbx - run a command that you do not fully trust in a sandbox

# SYNOPSIS

*agtsbx* [*run*] [_options_] *--* _command_ [_arg_...]++
*agtsbx* [*run*] [_options_] *-c* _string_++
*agtsbx* [*run*] [_options_] *--code* _file_ [*--* _arg_...]++
*agtsbx* _subcommand_ [_arg_...]++
*agtsbx* *--version*

# DESCRIPTION

*agtsbx* builds a sandbox from namespaces, a seccomp allowlist, Landlock and
limits, runs the command in it without any capability, records what was denied,
and leaves a summary. It needs no daemon, no root and no setuid bit.

A *profile* says how risky the job is: see *agtsbx-profile*(5). A *ring* says how
far the agent is trusted. A run gets what both allow. Options override the
profile and never the ring: an option that the ring forbids is refused.

Standard input, output and error belong to the command. *agtsbx* writes only to
standard error, in lines that start with "agtsbx: ", and says nothing about a
run that went well.

# RINGS

*Ring 1* (a score of 0.95 or more, with *--consensus*)
	Any host path may be named, and the host's own network chosen.

*Ring 2* (a score of 0.60 or more; low and medium without a score)
	The workspace and named paths, but never all of /, /etc, /run, /tmp, /var,
	/dev, /sys or a home folder, nor a folder that holds a home, nor /proc.
	The network is reached only through the gateway.

*Ring 3* (a lower score; high without a score)
	Only paths named by *--ro*, and no network. The command may fork, and may start
	no other program. A shell may still run the profile's *commands.shell_tools*.
	Results leave by standard output and *--out*.

A score of 0.80 or more picks low risk, 0.50 or more medium, and less high.
*agtsbx-config*(5) can move these lines.

# OPTIONS

Options cannot be abbreviated. Sizes are binary and ignore case: 512m, 512MB,
512Mi, 1.5g. Times are seconds, or end in ms, s, m, h or d.

## What to run

*-c* _string_
	Gives the string to bash, or else sh, inside the sandbox. Nothing else
	passes through a shell.

*--code* _file_
	Runs a source file of up to 16 MiB; "-" reads it from standard input. It is
	read once, and shown read-only at its own path. Go and Rust are compiled
	inside the sandbox, within its limits, which takes ring 2.

*--language* python|node|bash|go|rust
	Needed when the file's extension does not tell.

## Policy

*-r*, *--risk-level* low|medium|high|auto
	The default is medium. With auto, the score decides.

*--profile* _name_|_file_
	A profile in place of a level's own. A file has a slash in its path, or ends
	in .yaml or .yml.

*--trust-score* _0..1_
	Picks level and ring; a level, profile or ring beside it replaces just that
	one. Digits past the thousandths are dropped.

*--consensus*
	Says that the score has been agreed on, which ring 1 requires.

*--ring* 1|2|3
	Sets the ring.

*--agent-id* _id_
	Names the agent: 1 to 256 letters, digits and . \_ : - %, with a letter or
	digit at each end. The run counts against its quotas and moves its stored
	score. Without a level, profile or score, the stored score picks level and
	ring; a new agent has 0.5, which is medium risk at ring 3. A run without an
	id is "anonymous", and has no score, quota or quarantine.

*--action* _id_
	What the run is for. It is refused if the action needs a wider ring, and may
	have to wait for approval.

*--config* _file_
	See *agtsbx-config*(5).

## Limits

Each also takes "unlimited".

*--timeout* _time_
	Wall time. Then every process gets TERM, and KILL a second later. Planning the
	run may take as long again, and at least a second. After that the command does
	not start, and the status is 124.

*--memory* _size_
	Memory in use by all processes together, with temporary space. Address space
	that is only reserved does not count.

*--cpu* _share_
	How many processors' worth of time. The command is also kept to that many
	processors, rounded up, so that runtimes size their pools to fit. Without a
	cgroup the share is a budget of share times timeout, spent at a low priority.

*--max-processes* _n_
	A run with more live processes is killed. Processes and threads together are
	bounded by the kernel at 512 + 8 _n_.

*--max-open-files* _n_
	For each process; never more than the caller's hard limit.

*--tmp-size* _size_
	/tmp, HOME, /dev/shm, $AGTSBX_OUT and scratch writes, together.

*--max-file-size* _size_
	The largest file that may be written, standard output included. Space cannot
	be reserved past it either.

*--storage* _size_
	What a stage, or one agent in a session, may hold. No file of the run can be
	larger either.

*--ttl* _time_, *--idle-timeout* _time_
	For a live sandbox: how long it lasts in all, and with no command running. The
	defaults are 24h and 1h.

*--on-limit* sandbox|process
	What ends when memory or processes run out: everything, or only the greediest
	process and its children. The default is sandbox for a run, and process for a
	live sandbox. A run can have process only if agtsbx itself starts the command,
	and so not under gVisor, an OCI runtime or Docker.

## Files

An earlier run could have made any link in the workspace or in a *--rw* path. A
path is refused if such a link leads it out of that folder, or if it would be
written through one. Name its target instead.

*--workspace* _dir_
	The default is the current folder. Started in /, a home or a system folder,
	a run has no workspace, and says so.

*--workspace-mode* ro|rw|scratch|none
	With scratch, writes succeed and are thrown away.

*--workdir* _dir_
	Where the command starts. The default is the caller's folder, which is empty
	but for named paths if it is not in the workspace.

*--out* _dir_
	The command finds an empty folder in $AGTSBX_OUT. Afterwards its regular
	files, 64 folders deep at most, are copied to _dir_, replacing those of the
	same name. Links, special files, .git and protected paths are left out.
	Under *--code*, Python needs *--allow-module os* to read the variable, and Node
	*--allow-module fs* to write, at medium and high risk.

*--home* _name_
	A HOME on disk that is kept between runs, for caches. There is one for each
	name, agent and level, in homes/v1 in the state folder. It has no size limit.
	Not at ring 3.

*--stage* _name_
	The workspace is writable, and the writes wait for *stage commit*. Later runs
	with that name go on from them, one at a time. Not at ring 3.

*--session* _name_
	The same for one agent of a session, which *session create* has made. It
	needs *--agent-id*.

*--ro* _path_[:_dest_], *--rw* _path_[:_dest_]
	Shows a host path, at the same path or at _dest_. In _dest_, "~" is the
	sandbox's HOME. Inside another host folder, _dest_ must exist already.

*--volume* _host_:_dest_[:ro]
	The same, as Docker spells it.

*--hide* _glob_
	Matching paths cannot be opened. A relative pattern starts at the workspace
	and at the current folder; "\*\*" stands for any number of folders. Files
	that appear after the start are not hidden, unless they replace one that is.
	A pattern may be up to 4096 bytes long.

*--device* _path_
	Passes a character device, or those in a folder such as /dev/dri. A block
	device takes ring 1.

## Commands and environment

*--deny* '_name_ [_arg_...]'
	Denies a program, or one use of it. The rule's words must be the first
	operands, and its options may be anywhere: "git push" denies "git -C dir
	push", and not "git stash push".

*--allow-command* _name_
	Lifts the denials of a program, or with arguments one rule. With *--only*,
	adds the program to the list.

*--only* _name_,...
	No other program can be run, and PATH holds only these programs' folders. The
	shell of *-c* and the interpreter of *--code* need not be listed.

*--allow-module* _name_
	Lets *--code* import a module that the profile blocks.

*-e*, *--env* _name_[=_value_]
	Passes or sets a variable; '_prefix_\*' passes several. Otherwise only PATH,
	CI, and locale, time zone and terminal settings are passed, with those that
	locate a toolchain on PATH, such as VIRTUAL_ENV and JAVA_HOME.

## Network

*--network* none|allowlist|host
	With none, the sandbox has only its own loopback. With allowlist, TCP to
	allowed hosts works, and clients need no proxy settings. host takes ring 1.

*--allow-net* _host_[:_port_]
	Allows a name, \*._domain_, address or range, on ports 80 and 443 unless one
	is given. It replaces low's "\*", which is any public host on those ports and
	22. A wildcard never reaches a private address, and loopback and link-local
	ones must be listed themselves.

*--host-port* _port_
	That port on the sandbox's loopback leads to the host's.

*--publish* _port_
	That port on the host's loopback leads to the sandbox's.

*--secret* _name_@_host_[:_port_]
	Allows the host, and gives the command a placeholder in the variable. In the
	headers of HTTPS requests to that host, the caller's value takes its place.

## Reporting

*--dry-run*
	Prints the plan, with where each value came from, and changes nothing. It
	refuses what the run would, such as an output path that cannot be written.

*--json*
	Prints the plan as JSON. On a real run, captures the output and prints the
	result with it: 1 MiB of each stream, marked when cut.

*--result* _file_
	Writes the result as one JSON object, for every ending.

*--summary*
	Also prints the summary block, on standard error.

*--output-file* _file_
	Also copies the command's output and error output to a file.

*--log-dir* _dir_
	Where the summary goes.

*--trace*
	Records the file accesses that failed because of the policy, each with the
	option that would allow it. No debugger can attach inside meanwhile.

*--fail-on-denial*
	Exits with 126 if anything was denied, unless a limit ended the run.

*-q*, *--quiet*
	Says nothing but errors.

*--log-level* error|warning|info|debug
	Denials and abnormal ends are warnings, which is the default.

*--debug*
	Also prints when each step was done. Init's steps are printed together, once
	it has built the sandbox.

*-h*, *--help*
	Prints the options and the subcommands.

## Host

*--backend* native|gvisor|oci|docker|landlock
	gvisor adds a kernel of its own, oci uses any OCI runtime, and docker runs the
	command in an image. landlock is for hosts that forbid namespaces; it is
	weaker, and never chosen for you. *--dry-run* lists what a back end does not
	hold, and docs/backends.md compares them.

*--runtime* _name_
	For oci, the runtime; the default is runc. For docker, the command (docker or
	podman), or a runtime for it to use. For *export k8s*, a RuntimeClass.

*--image* _name_
	For docker and *export k8s*. The default is the profile's image for the
	language, and else agtsbx-sandbox.

*--seccomp* _file_
	A filter in Docker's format, of up to 1 MiB, in place of the allowlist. The
	fixed guards stay.

*--require* _layer_,...
	Refuses to run unless these layers are enforced: landlock, cgroup, non_root,
	apparmor, namespaces, seccomp, capabilities, no_new_privileges.

# SUBCOMMANDS

Each exits with 0, with 1 for a negative answer, or with 125 for an error. A
run's id may be cut to its first six characters or more.

Below, _job_ is what to run, as in the synopsis. _reporting_ stands for the
options of that heading, but for *--dry-run*, and _options_ for those of all the
other headings.

*-h*, *--help*
	Prints the subcommand's forms and options.

*--json*
	Prints JSON. Not for *shell*, *cp*, *logs*, *export*, *serve*, *mcp* or *completion*.

*--config* _file_
	As for a run. Not for *exec*, *cp*, *logs*, *stop*, *doctor*, *profile* or *completion*.

## Live sandboxes

A live sandbox keeps its processes, /tmp, HOME and loopback from one command to
the next. See docs/live.md.

*start* [_name_] [_options_] [*--stop-with* _pid_] [*--dry-run*] [*--result* _file_] [*--log-dir* _dir_] [*--trace*] [*-q*|*--quiet*] [*--log-level* _level_] [*--debug*]
	Starts one, and prints its name once it is ready. Without a name it makes one.
	*--timeout* bounds each command, and *--result* is written when the sandbox
	ends. With *--stop-with*, it stops when that process ends.

*exec* _name_ [*-e*|*--env* _variable_] [*--workdir* _dir_] [*--timeout* _time_] [*--context* _name_] [*--detach*] [*--result* _file_] [*--summary*] [*--output-file* _file_] [*--fail-on-denial*] [*-q*|*--quiet*] [*--log-level* _level_] _job_
	Runs one command in it, and exits as a run would. *--context* keeps the shell
	of *-c*, or the interpreter of *--code*, for the next command with that
	context. *--detach* prints the command's id, such as dev/3, and leaves it
	running. An option that would change the sandbox is refused.

*shell* [_name_] [_options_] [*--result* _file_] [*--log-dir* _dir_] [*--trace*] [*-q*|*--quiet*] [*--log-level* _level_]
	An interactive shell in that sandbox, or without a name in a new one that ends
	with it. It has no timeout unless *--timeout* gives one. The options of a
	sandbox are for a new one only.

*cp* _source_ _dest_++
*cp* *--list* _name_:_path_++
*cp* *--remove* _name_:_path_
	Copies a file or a folder, with a command's rights. One side is _name_:_path_,
	and "-" is standard input or output. If _dest_ is a folder, the copy is made
	in it. *--list* prints a line of JSON for each entry of a folder, and
	*--remove* removes a file or a whole folder. Exits with 1 if that fails.

*logs* _name_ [_id_] [*-f*|*--follow*] [*--result* _file_]
	The output of detached commands, and of what other commands left running: the
	newest MiB of each. *--result* gets a detached command's result, if that has
	ended.

*stop* _name_
	Sends TERM, then KILL. It returns when nothing is left and the summary is
	written. With *--json* it prints the sandbox's result.

## Hosts and profiles

*doctor*
	Builds real sandboxes, says which layers they had, and gives the cure for
	each that is missing. Exits with 1 if a run would be refused. If Docker or
	Podman is installed, it also says which would be used and whether Docker's
	daemon answers. It starts no container.

*profile list*
	The profiles that can be named.

*profile show* _name_|_file_
	A profile merged with all that it extends.

*profile check* _name_|_file_
	Which of its keys have no effect, and why. Exits with 125 if it is not valid.

*why* [_options_] *read*|*write* _path_++
*why* [_options_] *exec* _command_ [_arg_...]++
*why* [_options_] *connect* _host_:_port_
	Whether a run with those options could do that, by which rule, and which
	option changes it. Exits with 1 if it is denied.

*learn* [_options_] [_reporting_] *-o*|*--output* _file_ _job_
	Runs the job, and writes or adds to a profile with what it needed. It exits
	as the job does. See docs/explain.md.

*export* *oci*|*k8s* [_options_] [*-q*|*--quiet*] _job_++
*export* *seccomp*|*apparmor* [_options_] [*-q*|*--quiet*] [_job_]
	Prints the plan for another engine, and says what that will not hold. See
	docs/backends.md.

*completion* *bash*|*zsh*|*fish*
	Prints the script that completes command lines in that shell. For bash, put
	"source <(agtsbx completion bash)" in ~/.bashrc.

*completion* *--suggest* *--* [_word_...]
	For those scripts only: what can complete the last word.

## Work that can be undone

See docs/workspaces.md.

*stage list*++
*stage diff* _name_++
*stage commit* _name_++
*stage discard* _name_
	*diff* prints a patch for *git apply*, and changes nothing. *commit* applies
	all of the stage or none of it. It exits with 1 if a file has also changed
	outside, or by another commit.

*session create* _name_ [*--isolation* snapshot|read-committed|serializable] [*--max-participants* _n_] [*--max-duration* _time_] [*--min-score* _score_] [*--workspace* _dir_]
	The defaults are snapshot, 10 agents, an hour, a stored score of 0.6 and the
	current folder.

*session list*++
*session show* _name_
	*show* gives its agents, locks and commits.

*session diff* _name_ *--agent-id* _id_++
*session commit* _name_ *--agent-id* _id_ [*--resolve* mine|theirs]++
*session discard* _name_ *--agent-id* _id_
	One agent's writes. A conflict exits with 1; *--resolve* then decides whose
	version stays.

*session lock* _name_ _path_ *--agent-id* _id_ [*--mode* read|write|exclusive] [*--ttl* _time_] [*--wait* _time_]++
*session unlock* _name_ [_path_] *--agent-id* _id_
	The default is a write lock for five minutes, with no wait. Without a path,
	*unlock* frees all of the agent's.

*session close* _name_ [*--apply*]
	Ends its runs. *--apply* writes the commits to the workspace. What is not
	written there is kept as a stage.

*saga check* _file_++
*saga run* _file_ [*--base-url* _url_] [*--stage* _name_] [*--log-dir* _dir_]
	Checks the steps of *agtsbx-saga*(5), or runs them and undoes them if one
	fails. *run* exits with 1 unless the saga completes.

*saga list*++
*saga show* _id_++
*saga resume* _id_
	The id is an instance, as *list* prints it, or a saga's own, which stands for
	its latest run.

## Serving

See docs/server.md.

*serve* [*--host* _address_] [*--port* _port_] [*--socket* _path_] [*--drain-timeout* _time_] [*--sandboxes* _n_] [*--log-dir* _dir_] [*--log-level* _level_] [*-q*|*--quiet*] [_options_]
	Serves the REST API, the audit page and metrics, on 127.0.0.1:8000 unless
	told; port 0 takes a free one. The options are the ceiling for each request.
	On SIGTERM, runs get the drain timeout to end: 25 seconds by default.
	With *--sandboxes*, each agent may also create up to _n_ live sandboxes, run
	commands in them and move files. They go on running when the server stops.

*token create* _id_ [*--admin*]++
*token list*++
*token revoke* _name_
	A token is bound to one agent, and printed once. With *--admin* it is an
	operator's. *revoke* takes a token, its id, or an agent's id.

*mcp* [*--keep*] [*--sandbox* _name_] [*--log-dir* _dir_] [*--log-level* _level_] [*-q*|*--quiet*] [_options_]
	Serves the tools run_command and run_code on standard input and output, under
	the same ceiling. Each call gets a new sandbox. Commands start in the
	workspace, and Python and Node code can import from it.

	With *--keep*, all calls share one live sandbox, which starts at the first
	call and stops with the server. The shell and the interpreters keep their
	state, run_command can run in the background, and there are the further tools
	read_command, kill_command, read_file, write_file, edit_file and list_files.
	If the sandbox has ended, the next call starts a new one and says so.

	With *--sandbox*, the same tools use a live sandbox that runs already, and
	leave it running. It goes with no option but *--quiet* and *--log-level*.

## Governing agents

See docs/governance.md.

*trust list*++
*trust show* _id_++
*trust history* _id_++
*trust set* _id_ _score_ [*--consensus*]
	Agents' scores, with the level and ring that they give.

*ps* [_id_]
	The runs that are running or waiting, of all agents or of one. A live sandbox
	is listed by its name, with its commands.

*kill* _id_ [*--reason* _reason_]++
*kill* *--history* [_agent_]
	Ends an agent's runs, or one run, and returns once they are over; or lists
	earlier kills. The reason is manual, quarantine_timeout or session_timeout, or
	one that makes the run a violation: behavioral_drift, rate_limit or
	ring_breach. The id can also be the name of a live sandbox, or that of one of
	its commands, such as dev/3.

*quarantine* _id_ [*--reason* _text_] [*--now*]
	Refuses an agent's runs, and kills what is running after a grace, or now.

*release* _id_
	Ends that, forgets the agent's violations and resets its quotas.

*elevate* _id_ *--ring* 1|2 *--reason* _text_ [*--ttl* _time_] [*--attestation* _file_]++
*elevate* _id_ *--revoke*
	Gives an agent a wider ring for a while, or ends that.

*attest* _id_ *--key* _file_ [*--ring* 1|2] [*--ttl* _time_]++
*attest* *--new-key* _file_
	Prints the attestation that ring 1 needs, or makes a key for that, with its
	public half in _file_.pub.

*approvals* [_id_]++
*approve* _run_ [*--reason* _text_]++
*reject* _run_ [*--reason* _text_]
	Shows the plans that wait for a person, and decides on one.

*audit* *list*|*follow* [*--agent-id* _id_] [*--run-id* _id_] [*--trace-id* _id_] [*--type* _type_,...] [*--last* _n_]
	The events so far, or each new one. With *--json*, one to a line.

*audit export*++
*audit head*
	Prints the chain as JSON Lines, or its last link.

*audit verify* [_file_] [*--head* _head_|_file_] [*--from* _n_]
	Checks the database or an export. Exits with 1, and names the first bad event,
	if the chain is broken or does not reach that head.

*audit accept-loss*
	Goes on with a database that has lost its last events, and records that.

*stats* [_id_] [*--since* _time_]
	What each agent's runs cost in that time, a day by default, and why its score
	moved.

*gc* [*--log-dir* _dir_] [*--dry-run*]
	Removes the logs, artifacts and kept homes that are older than *retention*.

# EXIT STATUS

*0 to 255*
	The command's own; 128 + _n_ if signal _n_ ended it.

*124*
	It timed out.

*125*
	It was not run: bad input, a refusal by policy, or the host. Also when it
	succeeded but its output or its record could not be written.

*126*
	It is denied or cannot be executed, or *--fail-on-denial* applies.

*127*
	It was not found.

*137*
	It was killed: for its memory, processes or storage, or by a kill switch.

The result's "outcome" tells these from a command's own status.

# ENVIRONMENT

*AGTSBX_PROFILE*
	As *--profile*. *--risk-level* overrides it.

*AGTSBX_PROFILE_DIR*
	The first folder in which profiles are looked for by name.

*AGTSBX_CONFIG*
	As *--config*.

*AGTSBX_LOG_DIR*
	As *--log-dir*. The default is /var/log/sandbox where that is writable, and
	else ~/.local/state/agtsbx/log.

*AGTSBX_STATE_DIR*
	The default is /var/lib/agtsbx for root, and else ~/.local/state/agtsbx.

*TRACEPARENT*
	Its trace id, if it is valid by W3C Trace Context, becomes that of the events.

*HTTPS_PROXY*, *ALL_PROXY*, *NO_PROXY*
	A proxy for the gateway to use, and its exceptions, read as curl reads them.
	ALL_PROXY counts only if HTTPS_PROXY is not set. The default port is 1080.

*SSL_CERT_FILE*, *SSL_CERT_DIR*
	More authorities by which to verify a secret's host.

# EXAMPLES

Run tests that may write the project, and nothing else:

	agtsbx -r low -- make test

Give untrusted code one file, and take its results:

	agtsbx -r high --ro data.csv --ro job.py --out results -- python3 job.py

Build with a warm cache, and keep the checkout clean:

	agtsbx --profile build --workspace-mode scratch --home go -- go test ./...

# SEE ALSO

*agtsbx-profile*(5), *agtsbx-config*(5), *agtsbx-saga*(5). In the source:
SECURITY.md, docs/records.md for the result and the summary, docs/network.md for
the gateway, docs/install.md, and docs/compatibility.md for what later releases keep.
