#include "formats/annotate/html_page.h"

const char html_page_start[] =
    "<!DOCTYPE html>\n"
    "<html lang=en>\n"
    "<meta charset=utf-8>\n"
    "<meta name=viewport content='width=device-width, initial-scale=1'>\n"
    "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
    "<style>\n"
#include "formats/annotate/page.css.inc"
    "</style>\n"
    "<title>";

const char html_page_end[] = "</main>\n"
                             "<script>\n"
#include "formats/annotate/page.js.inc"
                             "</script>\n"
                             "</html>\n";
