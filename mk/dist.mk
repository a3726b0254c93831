# The tarball and the Debian package, in $(BUILD). The same sources give the same tarball, from a
# git checkout or from an unpacked tarball, where every file has the time of the last commit.
RELEASE := tracesym-$(VERSION)
TARBALL := $(BUILD)/$(RELEASE).tar.gz

ifneq ($(wildcard .git),)
LIST_SOURCES := git ls-files -z
SOURCE_TIME = $(or $(SOURCE_DATE_EPOCH),$(shell git log -1 --format=%ct))
else
LIST_SOURCES := find . \( -path ./build -o -path ./flame.svg -o -path './perf.data*' \
	-o -name __pycache__ \) -prune -o ! -type d -printf '%P\0'
SOURCE_TIME = $(or $(SOURCE_DATE_EPOCH),$(shell stat -c %Y LICENSE))
endif

# Debian's tools insist on an address.
DEBEMAIL ?= $(or $(shell git config user.email 2>/dev/null),nobody@tracesym.invalid)
MAINTAINER = The tracesym authors <$(DEBEMAIL)>
DEB_SOURCE := $(BUILD)/deb/$(RELEASE)

.PHONY: dist deb
dist: SHELL := bash
dist:
	@mkdir -p $(BUILD)
	set -o pipefail; $(LIST_SOURCES) | LC_ALL=C sort -z | \
		tar --create --format=gnu --null --files-from=- --transform='s,^,$(RELEASE)/,S' \
			--hard-dereference --mtime=@$(SOURCE_TIME) --mode=u=rwX,go=rX \
			--owner=0 --group=0 --numeric-owner | gzip -n >$(TARBALL).part
	mv $(TARBALL).part $(TARBALL)

# The package is built with Debian's flags, so this make's own variables are kept from it.
deb: dist | $(AFTER_DEPS)
	rm -rf $(BUILD)/deb
	mkdir $(BUILD)/deb
	tar -xf $(TARBALL) -C $(BUILD)/deb
	cp -r $(DEB_SOURCE)/mk/debian $(DEB_SOURCE)/debian
	sed -i -e 's/@VERSION@/$(VERSION)/; s|@MAINTAINER@|$(MAINTAINER)|' \
		-e "s/@DATE@/$$(date -uR -d @$(SOURCE_TIME))/" \
		$(DEB_SOURCE)/debian/changelog $(DEB_SOURCE)/debian/control
	cd $(DEB_SOURCE) && env -u MAKEFLAGS -u BUILD -u SANITIZE \
		dpkg-buildpackage --build=binary --no-sign
	mv $(BUILD)/deb/*.deb $(BUILD)
