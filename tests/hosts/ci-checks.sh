# shellcheck shell=bash
# The checks of the GitHub Action and the GitLab snippet, for scripts/test-package. They need $project and $work.
# shellcheck disable=SC2016,SC2317 # Quoted commands expand in the sandbox, and check calls the functions.

# A fresh workspace and runner, with $binary on PATH.
new_job() {
  set +e
  job=$(mktemp -d "${work:?}/job.XXXXXX")
  mkdir "$job"/{bin,temp,workspace}
  ln -s "${binary:?}" "$job/bin/agtsbx"
  export PATH=$job/bin:$PATH RUNNER_TEMP=$job/temp GITHUB_STEP_SUMMARY=$job/summary.md
  cd "$job/workspace" || exit
}
offline='--profile build --network none'
github() { "${project:?}/tests/hosts/fake-runner" github "${action:-$project}/action.yml" "options=$offline" "$@" >"$job/log" 2>&1; }
gitlab() { "$project/tests/hosts/fake-runner" gitlab "$project/packaging/ci/gitlab.yml" "SANDBOX_OPTIONS=$offline" "$@" >"$job/log" 2>&1; }

# The summary as GitHub's own Markdown library renders it, with raw HTML let through.
rendered() { cmark-gfm --unsafe -e table -e autolink -e strikethrough "$job/summary.md"; }
# The workflow commands that a runner would obey.
obeyed() {
  awk 'pause { if ($0 == "::" pause "::") pause = ""; next }
       sub(/^::stop-commands::/, "") { pause = $0; next }
       /^ *::|##\[/ { print $1 }' "$job/log"
}
report() { /usr/bin/python3 -c 'import sys, xml.etree.ElementTree as tree
for element in tree.parse("agtsbx-denials.xml").iter(): print(element.tag, element.get("name", "")[:20].strip())' | sed 's/ $//'; }

# A denied command whose arguments are made to break out of a table, a page, a report and a log.
read -r hostile <<'TEXT'
az '</code></td></table><img src=x>' $'\n\n# head\n[a](//b.example) | `' $'\r\n::error::x\e[0Ksection_end:1:a"&\x01'
TEXT

lints_workflow() {
  new_job
  git init -q .
  install -D "$project/action.yml" tools/agtsbx/action.yml
  install -D "$project/packaging/ci/github-workflow.yml" .github/workflows/test.yml
  works actionlint
  sed -i 's/ options:/ option:/' .github/workflows/test.yml
  actionlint | grep -c 'input "option" is not defined'
}

action_passes() {
  new_job
  mkdir part
  exit_status github run='echo made >file' working-directory=part
  cat part/file "$job"/temp/output-{exit-code,denials}
  jq -r .outcome "$(cat "$job/temp/output-result")"
  obeyed
  tail -n 2 "$job/summary.md"
}

action_fails() {
  new_job
  exit_status github run=$'az login || true\nsh -c "exit 7"\ntouch later'
  ls
  cat "$job"/temp/output-{exit-code,denials}
  rendered | grep -o '<td>.*' | sed 's/<[^>]*>/ /g' | xargs
}

action_keeps_text() {
  new_job
  exit_status github run="echo ::add-mask::x; echo '##[error]x' >&2; $hostile || printf unended"
  obeyed
  rendered | grep -oE '<[a-z0-9]+' | sort -u | tr -d '<'
  rendered | grep -c '&lt;img src=x&gt;'
}

action_expands_nothing() {
  new_job
  exit_status github run="printenv A >seen; : \"\$(touch $job/escaped)\"" \
    options="$offline"$'\n'"-e 'A=\$(touch $job/expanded) *'"
  sed "s|$job||" seen
  ls "$job"
}

action_refuses() {
  new_job
  exit_status github run='touch ran' options='--memory lots'
  exit_status github run='touch ran' options="--deny 'unended"
  exit_status github run='touch ran' options='stray --network none'
  exit_status github run=
  ls
}

# action_is_cancelled SETUP SIGNAL...: each signal is sent when the one before has reached the command.
action_is_cancelled() {
  local signal
  new_job
  export AGTSBX_STATE_DIR=$job/state
  github run="$1; touch started; for _ in \$(seq 400); do sleep 0.1; done; touch finished" &
  await test -e started
  for signal in "${@:2}"; do
    kill "-$signal" "$(cat "$job/temp/step.pid")"
    [ "$signal" = "${*: -1}" ] || await test -e told
  done
  await listed running 0
  wait
  [ ! -e finished ] || echo 'it ran to its end'
  grep -os 'status [0-9]*' "$job/summary.md" || echo no summary
}

action_leaves_signals_alone() {
  new_job
  exit_status github run='kill -INT $$'
}

# action_builds CHECKOUT: with no agtsbx on PATH, the action takes its own checkout's.
action_builds() {
  new_job
  PATH=/usr/bin:/bin action=$1 exit_status github run='az login'
  cat "$job/temp/output-denials"
  works cmp "$job"/temp/agtsbx.*/agtsbx "$1/build/agtsbx"
}

snippet_passes() {
  new_job
  exit_status gitlab SANDBOX_RUN='cat; echo made >file'
  cat file
  grep -A1 section_start "$job/log" | tail -n 1
  report
}

snippet_fails() {
  new_job
  exit_status gitlab SANDBOX_RUN=$'az login || true\nsh -c "exit 7"\ntouch later'
  ls
  grep -A1 section_start "$job/log" | tail -n 1
  report
}

snippet_keeps_text() {
  new_job
  echo mine >"$job/victim"
  exit_status gitlab SANDBOX_OPTIONS="$offline --quiet" \
    SANDBOX_RUN="ln -s $job/victim agtsbx-denials.xml; ln -s $job/victim agtsbx-result.json; $hostile 2>/dev/null"
  grep -o 'section_[a-z]*' "$job/log"
  report
  cat "$job/victim"
}

snippet_withholds_token() {
  local url=https://gitlab-ci-token:the-token@gitlab.test/project.git
  new_job
  new_repository .
  git remote add origin "$url"
  mkdir -p .git/modules/a/b
  git config --file .git/modules/a/b/config remote.origin.url "$url"
  exit_status gitlab SANDBOX_RUN='git remote get-url origin >seen; grep -rl "the-t[o]ken" . >>seen || true'
  cat seen
}

check_ci_wrappers() {
  check 'actionlint passes the example, and knows the inputs' 'yes 1' lints_workflow
  check 'the action: a step that passes' '0 made 0 0 exited Nothing was denied.' action_passes
  check 'the action: a failure and a denial' '7 7 1 command az login 1 commands.deny: az --allow-command az' action_fails
  check 'the action: denials and output stay text' '0 ::warning code h3 table td th tr 1' action_keeps_text
  check 'the action: inputs are not run outside' '0 $(touch /expanded) * bin log summary.md temp workspace' action_expands_nothing
  check 'the action: bad inputs run nothing' '125 125 125 125' action_refuses
  check 'the action: cancelling ends the sandbox' 'status 143' action_is_cancelled : INT
  check 'the action: a command that stays is killed' 'status 137' action_is_cancelled "trap 'touch told' TERM" INT TERM
  check 'the action: the sandbox dies with the step' 'no summary' action_is_cancelled : KILL
  check 'the action: the command does not ignore SIGINT' 130 action_leaves_signals_alone
  check "GitLab: the job's token stays outside" '0 https://gitlab.test/project.git' snippet_withholds_token
  check 'GitLab: a job that passes' '0 made nothing testsuite agtsbx' snippet_passes
  check 'GitLab: a failure and a denial' "7 agtsbx-denials.xml agtsbx-result.json - command az login \
(count 1; commands.deny: az; allow it with --allow-command az) testsuite agtsbx testcase command az login failure" snippet_fails
  check 'GitLab: denials stay text, and no link is followed' \
    '126 section_start section_end testsuite agtsbx testcase command az </code></ failure mine' snippet_keeps_text
}
