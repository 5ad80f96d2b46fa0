# shellcheck shell=bash
# A small farm whose names and logs are full of markup, and a server for it. Sourced after lib.sh.

# shellcheck disable=SC2016,SC2034
MARKUP='<img src=x onerror=alert(1)>"&`@team`'

# Test "steady" passes. The other fails with an assert in the function that the file "bug" names.
make_farm() {
    cat >test.sh <<END
#!/bin/sh
seq 1 600
echo 'password=hunter2'
printf 'vm: heap.c:12: %s: Assertion \`%s\\033[31m\\047 failed.\\n' "\$(cat bug)" '$MARKUP'
seq 1 600
exit 134
END
    chmod +x test.sh
    echo heap_check >bug
    cat >farm.toml <<END
[project]
name = "vm <b>"

[defaults]
engine = "native"
image = "/"

[[test]]
name = "steady"
command = ["/bin/true"]

[[test]]
name = '=1+1 $MARKUP'
command = ["./test.sh"]
END
}

# serve ADDRESS: sets url and token.
serve() {
    background "$FARM" serve --listen "$1" >serve.out 2>serve.log
    eventually test -s serve.out
    url=$(sed 's|/?.*||' serve.out)
    token=$(cat .farm/token)
}

# answers STATUS PATH [CURL-OPTION...]: leaves the body in ./out and the headers in ./headers.
answers() {
    rm -f out headers
    equal "$1 $2" "$(curl -s --noproxy '*' --max-time 60 -o out -D headers -w '%{http_code}' \
        "${@:3}" "$url$2") $2"
}

# The same, with the token.
authorized() { answers "$@" -H "Authorization: Bearer $token"; }
