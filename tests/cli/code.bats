# --code.

load ../support/harness

@test "code in each language gets its arguments and gives its status" {
  needs node go rustc
  cd "$T"
  echo 'import sys; print(sys.argv[1]); sys.exit(3)' >a.py
  echo 'console.log(process.argv[2]); process.exit(3)' >a.js
  echo 'echo "$1"; exit 3' >a.sh
  printf '%s\n' 'package main' 'import ("fmt"; "os")' 'func main() { fmt.Println(os.Args[1]); os.Exit(3) }' >a.go
  echo 'fn main() { println!("{}", std::env::args().nth(1).unwrap()); std::process::exit(3) }' >'a b.rs'
  cd "$OLDPWD"
  for file in "$T"/a[.\ ]*; do
    agtsbx --cpu unlimited --memory 1g --code "$file" -- "${file##*.}"
    echo $?
  done | xargs
  echo 'fn main() { broken' | agtsbx --language rust --code - 2>&1 | grep -q '^error' && echo 'compile error'
  refused 'needs a compiler' -r high --code "$T/a.go"
  ls -A | wc -l

  expect_output <<'END'
rs 3 go 3 js 3 py 3 sh 3
compile error
refused
0
END
}

@test "the code is read-only wherever it lies, and brings nothing with it" {
  echo 'echo changed >"$0" || cat "${0%/*}/beside" || echo alone' | tee a.sh >"$T/a.sh"
  echo x >"$T/beside"
  chmod 600 "$T/a.sh"
  agtsbx -r low --code a.sh 2>"$T/err"
  causes <"$T/err"
  agtsbx -r high --code "$T/a.sh" 2>"$T/err"
  causes <"$T/err"
  cmp a.sh "$T/a.sh" && echo unchanged
  agtsbx --language bash --code <(echo 'echo substituted')

  expect_output <<'END'
alone
EROFS ENOENT
alone
EROFS ENOENT
unchanged
substituted
END
}

@test "the example shows its output and a denial" {
  agtsbx -r high --code "$CHECKOUT/examples/report.sh" --summary 2>&1 | grep -cE '^(agtsbx: denied|Execution Summary|Exit Code: 0|Letters: 57)'

  expect_output <<<'4'
}
