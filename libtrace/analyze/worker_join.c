#include "libtrace/analyze/worker_join.h"

#include "libtrace/analyze/pool_stack.h"

// How many of the callers' samples around a worker's are weighed.
enum { NEIGHBOURS = 16 };

// A caller that has begun a call is sampled within two periods, which are taken to be at least
// this.
static const uint64_t SHORTEST_PERIOD = 5000000;

// A moment at which a caller was inside the runtime. Each is listed under no work, and again under
// its work function.
struct sighting {
    uint64_t list; // a process, and a work function or 0
    uint64_t time;
    uint32_t origin;
    bool was_waiting;
};

// The stack of a caller up to the runtime.
ASSERT_NO_PADDING
struct origin {
    stack_id stack;
    placement_id placement;
};
END_NO_PADDING

struct known_stack {
    bool is_read;
    struct pool_stack read;
    size_t first_hand_over, hand_over_count;
};

struct worker_join {
    struct trace *trace;
    struct pool_reader reader;
    ARRAY(struct known_stack) stacks;
    ARRAY(struct hand_over) hand_overs;
    ARRAY(struct sighting) sightings;
    bool is_sorted;
    struct interner processes, origins;
    struct interner origin_keys, result_keys; // a sample's stack and placement, and one more number
    ARRAY(uint32_t) origin_by_key;
    ARRAY(struct origin) result_by_key;
    struct map origin_works; // the pairs that have been seen together
    struct map runtimes;     // of each thread that is a worker, its runtime's module + 1
    struct stack_builder worker, caller;
};

struct worker_join *worker_join_create(struct trace *trace) {
    struct worker_join *join = NEW(struct worker_join);
    join->reader.trace = join->trace = trace;
    return join;
}

void worker_join_destroy(struct worker_join *join) {
    pool_reader_deinit(&join->reader);
    array_deinit(&join->stacks);
    array_deinit(&join->hand_overs);
    array_deinit(&join->sightings);
    interner_deinit(&join->processes);
    interner_deinit(&join->origins);
    interner_deinit(&join->origin_keys);
    interner_deinit(&join->result_keys);
    array_deinit(&join->origin_by_key);
    array_deinit(&join->result_by_key);
    map_deinit(&join->origin_works);
    map_deinit(&join->runtimes);
    stack_builder_deinit(&join->worker);
    stack_builder_deinit(&join->caller);
    free(join);
}

static const struct known_stack *know_stack(struct worker_join *join, stack_id id) {
    struct known_stack *known = array_at(&join->stacks, id);
    if (known->is_read)
        return known;
    struct pool_stack read = pool_reader_read(&join->reader, id);
    *known =
        (struct known_stack){true, read, join->hand_overs.count, join->reader.hand_overs.count};
    ARRAY_EACH(hand_over, &join->reader.hand_overs)
        array_push(&join->hand_overs, *hand_over);
    return known;
}

static uint32_t process_of(struct worker_join *join, const struct sample *sample) {
    const struct thread *thread = trace_thread(join->trace, sample->thread);
    // Spans that only pass through must not change what becomes of the samples.
    const uint32_t key[] = {thread->recording, (uint32_t)thread->pid, !sample->event};
    return interner_add(&join->processes, key, sizeof key);
}

static uint64_t thread_key(struct worker_join *join, const struct sample *sample) {
    return map_key(process_of(join, sample),
                   (uint32_t)trace_thread(join->trace, sample->thread)->tid);
}

static void push_from(struct stack_builder *to, const struct stack_builder *from, size_t start) {
    for (size_t i = start; i < from->locations.count; i++)
        stack_builder_push(to, from->locations.items[i], from->biases.items[i]);
}

static uint32_t origin_of(struct worker_join *join, const struct sample *sample, size_t start) {
    const uint32_t key[] = {sample->stack, sample->placement, (uint32_t)start};
    uint32_t *known =
        array_at(&join->origin_by_key, interner_add(&join->origin_keys, key, sizeof key));
    if (*known)
        return *known;
    stack_builder_load(&join->worker, join->trace, sample->stack, sample->placement);
    stack_builder_truncate(&join->caller, 0);
    push_from(&join->caller, &join->worker, start);
    struct origin origin = {
        trace_add_stack(join->trace, &join->caller, trace_stack_end(join->trace, sample->stack)),
        sample->placement ? trace_add_placement(join->trace, &join->caller) : 0};
    return *known = interner_add(&join->origins, &origin, sizeof origin);
}

void worker_join_observe(struct worker_join *join, const struct sample *sample) {
    if (!sample->has_time)
        return;
    const struct known_stack *known = know_stack(join, sample->stack);
    if (known->read.part >= POOL_WORKING)
        *map_at(&join->runtimes, thread_key(join, sample)) = (uint64_t)known->read.runtime + 1;
    for (size_t i = 0; i < known->hand_over_count; i++) {
        const struct hand_over *hand_over = &join->hand_overs.items[known->first_hand_over + i];
        const uint32_t *functions = hand_over->work.functions;
        uint32_t process = process_of(join, sample);
        struct sighting sighting = {map_key(process, 0), sample->time,
                                    origin_of(join, sample, hand_over->callers_from),
                                    !functions[0]};
        array_push(&join->sightings, sighting);
        sighting.list = map_key(process, functions[0]);
        if (functions[0])
            array_push(&join->sightings, sighting);
        for (size_t depth = 0; depth < WORK_DEPTH && functions[depth]; depth++)
            *map_at(&join->origin_works, map_key(sighting.origin, functions[depth])) = true;
    }
}

static int compare_sightings(const void *left, const void *right) {
    const struct sighting *a = left, *b = right;
    return COMPARE(a->list, b->list) ?: COMPARE(a->time, b->time);
}

// Goes through one list of sightings outward from a moment, the likelier first.
struct neighbours {
    const struct sighting *first, *end, *earlier_end, *later;
    uint64_t list, time, reach;
};

static struct neighbours neighbours_of(struct worker_join *join, const struct sample *sample,
                                       uint32_t function) {
    struct sighting key = {.list = map_key(process_of(join, sample), function),
                           .time = sample->time};
    const struct sighting *first = join->sightings.items, *low = first;
    for (size_t count = join->sightings.count; count;) {
        size_t half = count / 2;
        bool is_before = compare_sightings(low + half, &key) <= 0;
        low += is_before ? half + 1 : 0;
        count = is_before ? count - half - 1 : half;
    }
    bool is_clock = sample->span
                        ? sample->span == SPAN_SAMPLED
                        : trace_event(join->trace, sample->event)->unit == UNIT_NANOSECONDS;
    uint64_t period =
        is_clock && sample->period > SHORTEST_PERIOD ? sample->period : SHORTEST_PERIOD;
    return (struct neighbours){
        first, first + join->sightings.count, low, low, key.list, key.time, 2 * period};
}

// A caller may finish its share and sleep, so an earlier sighting can be of this call however old
// it is. One that is much later is of a call that has not begun.
static const struct sighting *next_neighbour(struct neighbours *at) {
    bool has_earlier = at->earlier_end > at->first && at->earlier_end[-1].list == at->list;
    if (at->later == at->end || at->later->list != at->list)
        return has_earlier ? --at->earlier_end : NULL;
    uint64_t ahead = at->later->time - at->time;
    if (has_earlier && (ahead > at->reach || ahead >= at->time - at->earlier_end[-1].time))
        return --at->earlier_end;
    return at->later++;
}

static size_t shared_depth(const struct worker_join *join, uint32_t origin, struct work work) {
    size_t depth = 0;
    while (depth < WORK_DEPTH &&
           map_get(&join->origin_works, map_key(origin, work.functions[depth])))
        depth++;
    return depth;
}

// Of the callers nearby, the nearest of those that were seen to do the most similar work.
static uint32_t find_origin(struct worker_join *join, const struct sample *sample,
                            struct work work) {
    if (!join->sightings.count)
        return 0;
    struct neighbours neighbours = neighbours_of(join, sample, 0);
    const struct sighting *nearest = next_neighbour(&neighbours), *at = nearest, *best = NULL;
    if (!nearest || !work.functions[0])
        return nearest ? nearest->origin : 0;
    size_t best_depth = 0;
    for (int i = 0; at && i < NEIGHBOURS && best_depth < WORK_DEPTH && work.functions[best_depth];
         i++, at = next_neighbour(&neighbours)) {
        size_t depth = shared_depth(join, at->origin, work);
        if (depth > best_depth) {
            best = at;
            best_depth = depth;
        }
    }
    if (!best) {
        neighbours = neighbours_of(join, sample, work.functions[0]);
        best = next_neighbour(&neighbours);
    }
    return best ? best->origin : nearest->was_waiting ? nearest->origin : 0;
}

static location_id add_mark(struct trace *trace, const char *name, module_id runtime) {
    struct frame frame = {.function = trace_add_text(trace, name)};
    struct location_facts facts = {.module = runtime, .flags = LOCATION_NO_OFFSET};
    return trace_add_fixed_location(trace, facts, trace_add_frames(trace, &frame, 1), REASON_NONE);
}

static struct origin build(struct worker_join *join, const struct sample *sample,
                           struct pool_stack read, uint32_t origin_number) {
    struct trace *trace = join->trace;
    stack_builder_load(&join->worker, trace, sample->stack, sample->placement);
    stack_builder_truncate(&join->worker, read.own_depth);
    const char *mark = read.if_worker == POOL_IDLE ? IDLE_WORKER_FRAME : WORKER_FRAME;
    stack_builder_push(&join->worker, add_mark(trace, mark, read.runtime), 0);
    const struct origin *origin = interner_bytes(&join->origins, origin_number);
    if (origin_number) {
        stack_builder_load(&join->caller, trace, origin->stack, origin->placement);
        push_from(&join->worker, &join->caller, 0);
    }
    enum reason end = trace_stack_end(trace, origin_number ? origin->stack : sample->stack);
    return (struct origin){trace_add_stack(trace, &join->worker, end),
                           sample->placement ? trace_add_placement(trace, &join->worker) : 0};
}

void worker_join_apply(struct worker_join *join, struct sample *sample) {
    if (!join->is_sorted)
        array_sort(&join->sightings, compare_sightings);
    join->is_sorted = true;
    if (!sample->has_time)
        return;
    struct pool_stack read = know_stack(join, sample->stack)->read;
    uint64_t runtime = read.if_worker ? map_get(&join->runtimes, thread_key(join, sample)) : 0;
    if (!runtime)
        return;
    read.runtime = (module_id)(runtime - 1);
    uint32_t origin = read.if_worker == POOL_WORKING ? find_origin(join, sample, read.work) : 0;
    const uint32_t key[] = {sample->stack, sample->placement, origin, read.runtime};
    struct origin *result =
        array_at(&join->result_by_key, interner_add(&join->result_keys, key, sizeof key));
    if (!result->stack)
        *result = build(join, sample, read, origin);
    sample->stack = result->stack;
    sample->placement = result->placement;
}
