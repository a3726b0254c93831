# shellcheck shell=bash

# page_in_browser FILE[#FRAGMENT]: prints the document once Chromium has run its scripts.
page_in_browser() {
    local flags=(--headless --disable-gpu --enable-unsafe-swiftshader --disable-quic --no-first-run
        --disable-background-networking --disable-component-update --disable-sync
        --user-data-dir=browser '--window-size=1400,800' --virtual-time-budget=10000)
    [[ $EUID != 0 ]] || flags+=(--no-sandbox)
    timeout 120 chromium "${flags[@]}" --dump-dom "file://$1" 2>/dev/null
}
