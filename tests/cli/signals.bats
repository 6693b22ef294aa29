# Signals that are sent to agtsbx.

load ../support/harness

@test "signals reach the command, but not one that the caller ignores" {
  for signal in TERM INT HUP USR1; do
    agtsbx -r low -c "trap 'exit 7' $signal; touch ready; sleep 30 & wait" &
    await rm ready
    kill -$signal $!
    wait $!
    echo $?
  done | xargs
  nohup agtsbx -r low -c 'touch ready; sleep 30' &
  await rm ready
  kill -HUP $!
  kill -TERM $!
  wait $!
  echo $?
  (
    trap '' PIPE CHLD
    agtsbx -- grep -cE '^Sig(Ign|Blk):.0+$' /proc/self/status
  )

  expect_output <<'END'
7 7 7 7
143
2
END
}

@test "after TERM the command's children may clean up" {
  agtsbx -r low -c '(trap "sleep 0.1; touch cleaned; exit" TERM; touch ready; sleep 30 & wait); true' &
  await rm ready
  kill $!
  wait $!
  echo $? *

  expect_output <<<'143 cleaned'
}
