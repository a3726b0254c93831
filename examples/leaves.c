// Prints the weight and the innermost frame of each sample of a profile.
// cc leaves.c $(pkg-config --cflags --libs tracesym) -o leaves
#include <inttypes.h>
#include <stdio.h>
#include <tracesym.h>

static void print_leaf(const tracesym *profile) {
    const char *function = tracesym_frame_function(profile, 0);
    const char *file = tracesym_frame_file(profile, 0);
    const char *reason = tracesym_frame_reason(profile, 0);
    printf("%" PRIu64 " %s", tracesym_sample_period(profile), function ? function : "?");
    if (file)
        printf(" %s:%" PRIu32, file, tracesym_frame_line(profile, 0));
    if (reason)
        printf(" (%s)", tracesym_reason_text(reason));
    printf("\n");
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fprintf(stderr, "usage: leaves PROFILE [SYMBOL-PATH...]\n");
        return 2;
    }
    tracesym *profile = tracesym_open();
    for (int i = 2; i < argc; i++)
        tracesym_set(profile, "symbol-path", argv[i]);
    int status = tracesym_read(profile, argv[1]);
    while (status >= 0 && (status = tracesym_next_sample(profile)) > 0)
        print_leaf(profile);
    if (status < 0)
        fprintf(stderr, "leaves: %s\n", tracesym_error(profile));
    tracesym_close(profile);
    return status < 0;
}
