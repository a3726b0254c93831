// Shows a file in the user's browser.
#pragma once

#include <stdbool.h>

// Starts $BROWSER, or else xdg-open, and does not wait for a browser that stays open. False, with
// a message, if that fails at once.
bool browser_open(const char *path);
