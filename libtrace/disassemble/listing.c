#include "libtrace/disassemble/listing.h"

#include <inttypes.h>

#include "libtrace/disassemble/loops.h"

struct lister {
    struct listing *listing;
    struct trace *trace;
    struct code_reader reader;
    struct disassembler *disassemblers[ARCH_COUNT];
    struct interner body_keys;
    ARRAY(struct listed_body *) body_by_location;
    struct buffer text;
};

static const char *take_text(struct lister *lister) {
    const char *text =
        arena_copy(&lister->listing->texts, buffer_text(&lister->text), lister->text.count);
    lister->text.count = 0;
    return text;
}

static void fetch_code(struct pipeline *pipeline, const struct chosen_functions *chosen) {
    AUTO_ARRAY ARRAY(module_id) modules = {0};
    AUTO_ARRAY ARRAY(bool) is_listed = {0};
    ARRAY_EACH(function, chosen) {
        module_id module = (*function)->module;
        if (!module || trace_module(pipeline_trace(pipeline), module)->facts.kind != MODULE_FILE ||
            *array_at(&is_listed, module))
            continue;
        is_listed.items[module] = true;
        array_push(&modules, module);
    }
    finder_fetch(pipeline_finder(pipeline), modules.items, modules.count, NEED_CODE);
}

static struct listed_body *body_of(struct lister *lister, location_id location) {
    struct listed_body **known = array_at(&lister->body_by_location, location);
    struct code_body code;
    if (*known || !code_reader_body(&lister->reader, location, &code))
        return *known;
    struct location_facts facts = trace_location(lister->trace, location)->facts;
    if ((facts.flags & LOCATION_RETURN) && !code.is_whole)
        return NULL;
    const struct module *module = trace_module(lister->trace, facts.module);
    string_id build_id = module_build_id(module);
    uint64_t key[] = {code.extent.start, facts.version, module->facts.path, build_id,
                      build_id ? 0 : facts.module};
    struct listed_bodies *bodies = &lister->listing->bodies;
    uint32_t number = interner_add(&lister->body_keys, key, sizeof key);
    if (number > bodies->count) {
        if (module->facts.kind == MODULE_JIT)
            buffer_add_text(&lister->text, code.symbol);
        else
            code_add_symbol_name(&lister->text, code.symbol);
        struct listed_body *body = NEW(struct listed_body);
        *body = (struct listed_body){.code = code,
                                     .facts = facts,
                                     .name = take_text(lister),
                                     .module_path = trace_text(lister->trace, module->facts.path)};
        body->facts.flags &= LOCATION_KERNEL;
        array_push(bodies, body);
    }
    *known = bodies->items[number - 1];
    if (!(facts.flags & (LOCATION_RETURN | LOCATION_GUESSED)))
        array_push(&(*known)->sampled, facts.offset + code.bias);
    return *known;
}

static int by_place(const void *left, const void *right) {
    const struct listed_body *const *a = left, *const *b = right;
    int order = strcmp((*a)->module_path, (*b)->module_path);
    order = order ?: COMPARE((*a)->code.extent.start, (*b)->code.extent.start);
    order = order ?: COMPARE((*a)->facts.version, (*b)->facts.version);
    order = order ?: strcmp((*a)->name, (*b)->name);
    return order ?: COMPARE((*a)->facts.module, (*b)->facts.module);
}

static struct listed_bodies bodies_of(struct lister *lister,
                                      const struct annotated_function *function) {
    struct listed_bodies bodies = {0};
    if (function->kind == FRAME_PYTHON)
        return bodies;
    struct map seen = {0};
    ARRAY_EACH(location, &function->locations) {
        struct listed_body *body = body_of(lister, *location);
        if (body && !(*map_at(&seen, (uintptr_t)body))++)
            array_push(&bodies, body);
    }
    map_deinit(&seen);
    array_sort(&bodies, by_place);
    return bodies;
}

static const char *name_target(struct lister *lister, const struct listed_body *body,
                               struct listed_instruction *instruction) {
    struct decoded *decoded = &instruction->decoded;
    uint64_t offset = decoded->target - body->code.extent.start;
    if (body->code.is_unrelocated && decoded->target - instruction->address <= decoded->size)
        decoded->has_target = false;
    if (decoded->has_target && offset < body->code.code.left && *body->name) {
        buffer_add_text(&lister->text, body->name);
        if (offset)
            buffer_format(&lister->text, "+0x%" PRIx64, offset);
    } else if (decoded->has_target) {
        code_reader_add_name(&lister->reader, body->facts.module, decoded->target, &lister->text);
    } else if (decoded->slot) {
        code_reader_add_slot_name(&lister->reader, body->facts.module, decoded->slot,
                                  &lister->text);
    }
    return lister->text.count ? take_text(lister) : "";
}

static int ascending(const void *left, const void *right) {
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

// No instruction reaches over a sampled address, so data among the code cannot hide what ran.
static void decode(struct lister *lister, struct listed_body *body) {
    struct disassembler *disassembler = lister->disassemblers[body->code.architecture];
    if (!body->code.no_code && !disassembler)
        body->code.no_code = "its architecture is neither x86-64 nor AArch64";
    if (body->code.no_code)
        return;
    array_sort(&body->sampled, ascending);
    size_t next = 0;
    struct cursor rest = body->code.code;
    for (uint64_t address = body->code.extent.start;
         rest.left && address < body->code.extent.end;) {
        while (next < body->sampled.count && body->sampled.items[next] <= address)
            next++;
        struct cursor code = rest;
        if (next < body->sampled.count && body->sampled.items[next] - address < code.left)
            code.left = body->sampled.items[next] - address;
        struct listed_instruction instruction = {.address = address, .bytes = code.at};
        instruction.decoded = disassembler_decode(disassembler, code, address, &lister->text);
        instruction.text = take_text(lister);
        instruction.target = name_target(lister, body, &instruction);
        struct location_facts facts = body->facts;
        facts.offset = address - body->code.bias;
        instruction.location = trace_add_location(lister->trace, facts);
        array_push(&body->instructions, instruction);
        cursor_take(&rest, instruction.decoded.size);
        address += instruction.decoded.size;
    }
    loops_mark(&body->instructions);
}

static void place_other_locations(struct lister *lister) {
    AUTO_ARRAY ARRAY(struct listed_bodies) by_module = {0};
    ARRAY_EACH(body, &lister->listing->bodies) {
        struct listed_bodies *bodies = array_at(&by_module, (*body)->facts.module);
        array_push(bodies, *body);
    }
    for (location_id id = 1; id < lister->trace->locations.count; id++) {
        const struct location *location = trace_location(lister->trace, id);
        struct listed_body **known = array_at(&lister->body_by_location, id);
        struct listed_bodies bodies = *array_at(&by_module, location->facts.module);
        for (size_t i = 0; i < bodies.count && !*known; i++) {
            const struct listed_body *body = bodies.items[i];
            uint64_t address = location_lookup_offset(location) + body->code.bias;
            if (address >= body->code.extent.start && address < body->code.extent.end &&
                body->code.is_whole &&
                trace_module(lister->trace, body->facts.module)->facts.kind != MODULE_JIT)
                body_of(lister, id);
        }
    }
    ARRAY_EACH(bodies, &by_module)
        array_deinit(bodies);
}

static void count_samples(struct lister *lister) {
    const struct annotation *annotation = lister->listing->annotation;
    for (location_id id = 0; id < lister->body_by_location.count; id++) {
        const struct listed_body *body = lister->body_by_location.items[id];
        uint64_t offset = location_lookup_offset(trace_location(lister->trace, id));
        if (body)
            *array_at(&lister->listing->by_location, id) =
                listed_instruction_at(&body->instructions, offset + body->code.bias);
    }
    for (size_t number = 0; number < annotation->stacks.count; number++) {
        struct annotated_stack stack = annotation->stacks.items[number];
        for (size_t depth = 0; depth < stack.depth; depth++) {
            struct listed_instruction *instruction =
                *array_at(&lister->listing->by_location, stack.locations[depth]);
            if (instruction)
                annotation_count(annotation, number, !depth, &instruction->cost);
        }
    }
}

void listing_init(struct listing *listing, const struct annotation *annotation,
                  const struct chosen_functions *chosen, struct pipeline *pipeline,
                  struct pool *pool, bool intel_syntax) {
    *listing = (struct listing){.annotation = annotation};
    struct lister lister = {.listing = listing,
                            .trace = pipeline_trace(pipeline),
                            .reader = {.pipeline = pipeline,
                                       .addresses = {.trace = pipeline_trace(pipeline),
                                                     .finder = pipeline_finder(pipeline),
                                                     .pool = pool}}};
    for (enum architecture architecture = 0; architecture < ARCH_COUNT; architecture++)
        lister.disassemblers[architecture] = disassembler_create(architecture, intel_syntax);
    fetch_code(pipeline, chosen);
    ARRAY_EACH(function, chosen)
        array_push(&listing->by_function, bodies_of(&lister, *function));
    if (chosen->count < annotation->functions.count)
        place_other_locations(&lister);
    array_sort(&listing->bodies, by_place);
    ARRAY_EACH(body, &listing->bodies)
        decode(&lister, *body);
    count_samples(&lister);
    pipeline_name_locations(pipeline);

    for (enum architecture architecture = 0; architecture < ARCH_COUNT; architecture++)
        disassembler_destroy(lister.disassemblers[architecture]);
    code_reader_deinit(&lister.reader);
    interner_deinit(&lister.body_keys);
    array_deinit(&lister.body_by_location);
    array_deinit(&lister.text);
}

void listing_deinit(struct listing *listing) {
    ARRAY_EACH(body, &listing->bodies) {
        array_deinit(&(*body)->instructions);
        array_deinit(&(*body)->sampled);
        free(*body);
    }
    ARRAY_EACH(bodies, &listing->by_function)
        array_deinit(bodies);
    array_deinit(&listing->bodies);
    array_deinit(&listing->by_function);
    array_deinit(&listing->by_location);
    arena_deinit(&listing->texts);
}
