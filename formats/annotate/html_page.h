// The fixed parts of the page. No text from a recording ever enters its style or its script.
#pragma once

// Up to the text of the title.
extern const char html_page_start[];

// After the last function.
extern const char html_page_end[];
