#include "libtrace/model/distribution.h"

#include "libtrace/base/text.h"

static const struct distribution distributions[] = {
    {"debian", "apt install linux-perf", "https://debuginfod.debian.net",
     "deb http://deb.debian.org/debian-debug ", "-debug main"},
    {"ubuntu", "apt install linux-tools-$(uname -r)", "https://debuginfod.ubuntu.com",
     "deb http://ddebs.ubuntu.com ", "-updates main universe"},
    {"fedora", "dnf install perf", "https://debuginfod.fedoraproject.org", NULL, NULL},
    {"centos", "dnf install perf", "https://debuginfod.centos.org", NULL, NULL},
    {"rhel", "dnf install perf", NULL, NULL, NULL},
    {"arch", "pacman -S perf", "https://debuginfod.archlinux.org", NULL, NULL},
    {"opensuse", "zypper install perf", "https://debuginfod.opensuse.org", NULL, NULL},
    {"suse", "zypper install perf", NULL, NULL, NULL},
    {"alpine", "apk add perf", NULL, NULL, NULL},
};

const struct distribution *distribution_named(const char *ids) {
    for (size_t length; *ids; ids += length + !!ids[length]) {
        length = strcspn(ids, " ");
        for (size_t i = 0; i < LENGTH(distributions); i++)
            if (strlen(distributions[i].id) == length && text_starts_with(ids, distributions[i].id))
                return &distributions[i];
    }
    return NULL;
}

bool path_is_of_system(const char *path) {
    static const char *const starts[] = {"/usr/bin/",   "/usr/sbin/", "/usr/lib",
                                         "/usr/share/", "/bin/",      "/sbin/",
                                         "/lib/",       "/lib64/",    "/lib32/"};
    for (size_t i = 0; i < LENGTH(starts); i++)
        if (text_starts_with(path, starts[i]))
            return true;
    return false;
}
