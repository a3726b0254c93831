#include "formats/addresses/request.h"

static bool parse_number(struct span word, bool is_hex, uint64_t *number) {
    is_hex |= span_cut_prefix(&word, "0x") || span_cut_prefix(&word, "0X");
    return is_hex ? span_to_hex(word, number) : span_to_decimal(word, number);
}

static bool parse_address(struct span word, bool as_llvm, struct request *request) {
    if (parse_number(word, !as_llvm, &request->address))
        return true;
    const char *plus = span_find(word, "+");
    request->address = 0;
    request->function = span_between(word.at, plus ?: span_end(word));
    return !as_llvm && request->function.size &&
           (!plus ||
            parse_number(span_between(plus + 1, span_end(word)), false, &request->address));
}

struct request request_parse(struct span line, bool as_llvm) {
    struct request request = {.kind = REQUEST_CODE, .line = line};
    struct span rest = span_trim(line);
    if (span_cut_prefix(&rest, "DATA "))
        request.kind = REQUEST_DATA;
    else if (span_cut_prefix(&rest, "FRAME "))
        request.kind = REQUEST_FRAME;
    else
        span_cut_prefix(&rest, "CODE ");
    if (!parse_address(span_cut_last_word(&rest), as_llvm, &request))
        return (struct request){.line = line};
    rest = span_trim(rest);
    bool is_build_id = !span_cut_prefix(&rest, "FILE:") && span_cut_prefix(&rest, "BUILDID:");
    if (rest.size > 1 && (*rest.at == '"' || *rest.at == '\'') &&
        *rest.at == rest.at[rest.size - 1])
        rest = span_between(rest.at + 1, span_end(rest) - 1);
    *(is_build_id ? &request.build_id : &request.path) = rest;
    return request;
}
