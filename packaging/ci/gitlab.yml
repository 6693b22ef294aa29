# A job that extends .agtsbx runs SANDBOX_RUN in a sandbox, and ends with its status. What was denied goes into a
# section of the log and into the pipeline's test report. The runner needs bash, agtsbx and jq.
#
#   test:
#     extends: .agtsbx
#     variables:
#       SANDBOX_RUN: make test
.agtsbx:
  variables:
    SANDBOX_OPTIONS: --profile build
    # The runner then gives git the job's token through a variable, and writes it into no file.
    FF_GIT_URLS_WITHOUT_TOKENS: "true"
  script:
    - |
      bash -euo pipefail -s <<'AGTSBX'
      folder=$(mktemp -d)
      trap 'rm -rf "$folder"' EXIT
      result=$folder/agtsbx-result.json
      command -v jq >/dev/null || { echo 'agtsbx: this job needs jq' >&2; exit 125; }
      [ -n "${SANDBOX_RUN:-}" ] || { echo 'agtsbx: SANDBOX_RUN is empty' >&2; exit 125; }
      xargs --no-run-if-empty printf '%s\0' <<<"$SANDBOX_OPTIONS" >"$folder/options" || exit 125
      mapfile -d '' options <"$folder/options"

      # An older runner puts the token into the URLs in .git/config, which the commands can read.
      if [ -d "$CI_PROJECT_DIR/.git" ]; then
        find "$CI_PROJECT_DIR/.git" -type f -name config -exec grep -q //gitlab-ci-token: {} \; -print0 >"$folder/configs" &&
          xargs -0 --no-run-if-empty sed -i 's|//gitlab-ci-token:[^@/]*@|//|g' <"$folder/configs" ||
          { echo "agtsbx: cannot take the job's token out of git's configuration" >&2; exit 125; }
      fi

      status=0
      agtsbx --result "$result" "${options[@]}" -c "set -e; $SANDBOX_RUN" </dev/null || status=$?

      # The command may have left links, or reports of its own, under these names.
      rm -rf "$CI_PROJECT_DIR"/agtsbx-{result.json,denials.xml} || true
      trap 'rm -rf "$folder"; exit $status' EXIT
      [ -s "$result" ] || exit
      denials='def plain: gsub("[\\p{C}\\p{Zl}\\p{Zp}]"; "\ufffd") | gsub("section_"; "section ");
        [.denials[] | {
          what: "\(.kind) \((.argv // [] | join(" ") | select(. != "")) // .subject | .[:200])",
          why: "count \(.count); \(.rule)\(if .hint then "; allow it with \(.hint)" else "" end)"
        } | map_values(plain)]'
      printf '\n\e[0Ksection_start:%(%s)T:agtsbx_denials\r\e[0KDenied by agtsbx\n' -1
      jq -r "$denials"' | if . == [] then "nothing" else .[] | "- \(.what) (\(.why))" end' "$result"
      printf '\e[0Ksection_end:%(%s)T:agtsbx_denials\r\e[0K\n' -1
      jq -r "$denials"' | "<testsuite name=\"agtsbx\" tests=\"\(length)\" failures=\"\(length)\">",
        (.[] | @html "<testcase classname=\"denied\" name=\"\(.what)\"><failure>\(.why)</failure></testcase>"),
        "</testsuite>"' "$result" >"$folder/agtsbx-denials.xml"
      mv -T "$result" "$CI_PROJECT_DIR/agtsbx-result.json"
      mv -T "$folder/agtsbx-denials.xml" "$CI_PROJECT_DIR/agtsbx-denials.xml"
      AGTSBX
  artifacts:
    when: always
    paths: [agtsbx-result.json]
    reports:
      junit: agtsbx-denials.xml
