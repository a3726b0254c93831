#include "libtrace/model/names.h"

#include "tests/lib/unit.h"

static void expect(void (*add)(struct buffer *, const char *), const char *symbol,
                   const char *name) {
    AUTO_ARRAY struct buffer out = {0};
    buffer_add_text(&out, ">");
    add(&out, symbol);
    assert_string_equal(buffer_text(&out) + 1, name);
}

static void expect_short(const char *symbol, const char *name) {
    expect(name_add_short, symbol, name);
}

TEST(compiler_tails_and_versions_are_dropped) {
    expect_short("parse.isra.0", "parse");
    expect_short("parse.part.0.constprop.12.cold", "parse");
    expect_short("parse.lto_priv.0", "parse");
    expect_short("parse.__uniq.1234.llvm.5678", "parse");
    expect_short("parse.2", "parse");
    expect_short("pthread_create@@GLIBC_2.34", "pthread_create");
    expect_short("_ZN1a1bEv.isra.0.cold", "a::b");
    expect_short("_ZN1a1bEv@LIB_1", "a::b");
}

TEST(what_only_looks_like_a_tail_stays) {
    static const char *const names[] = {
        "main._omp_fn.0",
        "runtime.init.0",
        "main.(*T).part",
        ".cold",
        ".plt",
        "@",
        "memcpy@plt",
        "f@/a b.js",
        "_Z",
        "_Znot_mangled",
        "_Rx",
        "",
        "_R",
        "operator()",
    };
    for (size_t i = 0; i < LENGTH(names); i++)
        expect_short(names[i], names[i]);
    expect_short("_Z4worki._omp_fn.1", "work._omp_fn.1");
    expect_short("_Znwm@plt", "operator new@plt");
}

TEST(only_the_argument_list_is_cut) {
    expect_short("_ZN12_GLOBAL__N_11fEi", "(anonymous namespace)::f");
    expect_short("_ZNKSt8functionIFviEEclEi", "std::function<void (int)>::operator()");
    expect_short("_ZNK3PtrptEv", "Ptr::operator->");
    expect_short("_Z3maxIiET_S0_S0_", "max<int>");
    expect_short("_ZZ4mainENKUliE_clEi", "main::{lambda(int)#1}::operator()");
    expect_short("_ZThn8_NK1AclEPFviE", "non-virtual thunk to A::operator()");
    expect_short("_Z4callIJicEEvDpT_", "call<int, char>");
}

TEST(both_rust_manglings_lose_their_hashes) {
    expect_short("_ZN4core3fmt5write17h0123456789abcdefE.llvm.42", "core::fmt::write");
    expect_short("_ZN33_$LT$a..B$u20$as$u20$a..Trait$GT$3run17h0123456789abcdefE",
                 "<a::B as a::Trait>::run");
    expect_short("_RNvCs15kBYyAo9fc_7mycrate7example", "mycrate::example");
    expect_short("_RNvCs15kFGyAo9fc_7mycrate7example.cold", "mycrate::example");
}

TEST(ocaml_is_read_in_the_spelling_of_each_release) {
    expect_short("camlStdlib__array__map_154", "Stdlib.array.map_154");
    expect_short("camlShop__$2b$21_271", "Shop.+!_271");
    expect_short("camlStdlib__List.$2b$21_271", "Stdlib.List.+!_271");
    expect_short("camlShop$face_3", "Shop.face_3");
    expect_short("camlStdlib__List$$$2b_3", "Stdlib.List.+_3");
    expect_short("caml_call_gc", "caml_call_gc");
}

TEST(a_name_in_d_that_would_take_for_ever_stays_mangled) {
    // Each associative array has the one before it as both its key and its value.
    AUTO_ARRAY struct buffer name = {0};
    buffer_add_text(&name, "_D1fFHiiHQeQg");
    for (int level = 0; level < 60; level++) {
        buffer_add_text(&name, "HQgQi");
        if (level == 1) {
            buffer_add_text(&name, "Zv");
            expect_short(buffer_text(&name), "f");
            name.count -= 2;
        }
    }
    buffer_add_text(&name, "Zv");
    expect_short(buffer_text(&name), buffer_text(&name));
}

TEST(a_whole_name_keeps_everything) {
    expect(name_add_whole, "parse.isra.0", "parse.isra.0");
    expect(name_add_whole, "_Z3maxIiET_S0_S0_", "int max<int>(int, int)");
    expect(name_add_whole, "_ZN1a1bEi.cold", "a::b(int) [clone .cold]");
    expect(name_add_whole, "_Znwm@@GLIBCXX_3.4", "operator new(unsigned long)@@GLIBCXX_3.4");
    expect(name_add_whole, "_ZN4core3fmt5write17h0123456789abcdefE.llvm.42",
           "core::fmt::write::h0123456789abcdef.llvm.42");
}

static void add_times(struct buffer *out, const char *text, size_t times) {
    while (times--)
        buffer_add_text(out, text);
}

TEST(a_long_real_name_is_demangled) {
    AUTO_ARRAY struct buffer symbol = {0}, name = {0};
    buffer_add_text(&symbol, "_ZN");
    add_times(&symbol, "9namespace", 200);
    buffer_add_text(&symbol, "1fEv");
    add_times(&name, "namespace::", 200);
    buffer_add_text(&name, "f");
    expect_short(buffer_text(&symbol), buffer_text(&name));
}

static void expect_untouched(struct buffer *symbol) {
    expect(name_add_short, buffer_text(symbol), buffer_text(symbol));
    expect(name_add_whole, buffer_text(symbol), buffer_text(symbol));
    symbol->count = 0;
}

// Each type is a function of two of the one before.
static void add_doubling_type(struct buffer *symbol) {
    static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    enum { LEVELS = 60 };
    add_times(symbol, "F", LEVELS);
    buffer_add_text(symbol, "1a");
    for (int i = 0; i < LEVELS; i++)
        buffer_format(symbol, "S%c%c_E", digits[i / 36], digits[i % 36]);
}

TEST(a_name_too_deep_or_too_large_to_demangle_stays_as_it_is) {
    AUTO_ARRAY struct buffer symbol = {0};
    for (size_t depth = 8000; depth <= 800000; depth *= 100) {
        buffer_add_text(&symbol, "_Z1fI");
        add_times(&symbol, "P", depth);
        buffer_add_text(&symbol, "iEvv");
        expect_untouched(&symbol);
        buffer_add_text(&symbol, "_RINvC1a1f");
        add_times(&symbol, "R", depth);
        buffer_add_text(&symbol, "uE");
        expect_untouched(&symbol);
    }
    for (int packed = 0; packed < 2; packed++) {
        buffer_add_text(&symbol, packed ? "_Z1fIDp" : "_Z1fI");
        add_doubling_type(&symbol);
        buffer_add_text(&symbol, "Evv");
        expect_untouched(&symbol);
    }
}

TEST(a_rust_name_that_binds_endless_lifetimes_stays_as_it_is) {
    const char *endless = "_RNvC1a1fINvC1b1gFGzzzzzzzzzz_EuE";
    expect_short(endless, endless);
    expect_short("_RNvNtC1a3CFG11push_assign", "a::CFG::push_assign");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(compiler_tails_and_versions_are_dropped),
        cmocka_unit_test(what_only_looks_like_a_tail_stays),
        cmocka_unit_test(only_the_argument_list_is_cut),
        cmocka_unit_test(both_rust_manglings_lose_their_hashes),
        cmocka_unit_test(a_whole_name_keeps_everything),
        cmocka_unit_test(a_long_real_name_is_demangled),
        cmocka_unit_test(a_name_too_deep_or_too_large_to_demangle_stays_as_it_is),
        cmocka_unit_test(a_rust_name_that_binds_endless_lifetimes_stays_as_it_is),
        cmocka_unit_test(ocaml_is_read_in_the_spelling_of_each_release),
        cmocka_unit_test(a_name_in_d_that_would_take_for_ever_stays_mangled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
