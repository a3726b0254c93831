#include "formats/pprof/mapped.h"

#include "formats/text/imported.h"

struct profile_location mapped_frames(struct trace *trace, const struct profile_mapping *mapping,
                                      uint64_t address, const struct frame *frames, size_t count) {
    uint64_t bias = mapping->start - mapping->offset;
    module_id module = trace_add_module(
        trace, (struct module_facts){.kind = MODULE_IMPORTED, .path = mapping->path});
    struct location_facts facts = {.offset = address ? address - bias : 0,
                                   .module = module,
                                   .flags = address ? 0 : LOCATION_NO_OFFSET};
    return (struct profile_location){imported_location(trace, facts, frames, count), bias};
}

struct profile_location mapped_address(struct trace *trace, recording_id recording,
                                       const struct profile_mapping *mapping, uint64_t address,
                                       uint32_t flags) {
    const char *path = trace_text(trace, mapping->path);
    if (*path == '[' || (*path != '/' && !mapping->build_id) || address < mapping->start ||
        (mapping->end && address > mapping->end))
        return mapped_frames(trace, mapping, address, NULL, 0);
    uint64_t bias = mapping->start - mapping->offset;
    module_id module = trace_add_module(
        trace,
        (struct module_facts){.kind = MODULE_FILE,
                              .path = mapping->path,
                              .build_id = mapping->build_id,
                              .inode = mapping->inode,
                              .recording = recording,
                              .fixed_bias = module_fixed_bias(mapping->start, mapping->offset)});
    struct location_facts facts = {.offset = address - bias, .module = module, .flags = flags};
    return (struct profile_location){trace_add_location(trace, facts), bias};
}
