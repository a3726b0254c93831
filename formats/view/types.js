// The types that the page's modules share. Times are nanoseconds from the start of a recording.

/**
 * @typedef {'python' | 'native' | 'inlined' | 'jit' | 'kernel' | 'waiting' | 'unknown'} Kind
 * @typedef {{name: string, module: string, kind: Kind, reason: string}} Func
 *   The reason is why it has no name, or else why it has no lines.
 * @typedef {{path: string, lines?: Record<number, string>, problem?: string}} SourceFile
 * @typedef {{name: string, host?: string, recording: number}} Lane
 * @typedef {{command?: string, program: string, labels?: Record<string, string>, damage?: string, isBefore: boolean}} Recording
 * @typedef {{reason: string, module: string | null, samples: number, matters: boolean, title: string,
 *   evidence: string, remedy: string, command?: string, shortcut?: string}} Finding
 * @typedef {{samples: number, attributed: number, whole_stacks: number, findings: Finding[]}} Diagnosis
 * @typedef {{name: string, unit: string, isOfSpans: boolean, diagnosis?: Diagnosis}} Series
 * @typedef {{lane: number, shape: number}} Place
 * @typedef {Place & {time: number, length: number, wokenAfter?: number, waker?: Place}} Wait
 * @typedef {[kind: string, label: string, text: string, instruction: number]} AssemblyRow
 * @typedef {{series: number, lane: number, hasTimes: boolean, time: Float64Array, weight: Float64Array,
 *   count: Float64Array, shape: Int32Array}} Track
 */

/**
 * What trace-view wrote. stack_table.h explains frames, nodes and shapes.
 * @typedef {object} Profile
 * @property {Func[]} functions
 * @property {SourceFile[]} files
 * @property {{func: Int32Array, file: Int32Array, line: Int32Array, inlined: Int32Array, instruction: Int32Array}} frames
 * @property {{parent: Int32Array, frame: Int32Array}} nodes
 * @property {{span: Int32Array, nodes: Int32Array[]}} shapes
 * @property {Track[]} tracks
 * @property {Series[]} series
 * @property {Lane[]} lanes
 * @property {Recording[]} recordings
 * @property {Wait[]} waits the longest, longest first
 * @property {Record<number, AssemblyRow[]> | undefined} assembly by function
 * @property {Record<string, [sentence: string, remedy: string]>} reasons
 * @property {{event: string, frames: string, inline: boolean, join: boolean}} defaults
 * @property {number} views
 * @property {number} length
 * @property {number} step what times were rounded down to, or 0
 * @property {boolean} joins
 * @property {boolean} isDiff
 * @property {boolean} hasWakers
 */

/**
 * All that the URL's fragment holds.
 * @typedef {object} State
 * @property {string} event
 * @property {string} frames mixed, all or only
 * @property {boolean} inline
 * @property {boolean} join
 * @property {boolean} inverted
 * @property {boolean} normalize
 * @property {boolean} oldWidths
 * @property {boolean} assembly
 * @property {string} tab
 * @property {string} theme
 * @property {string} search
 * @property {string} sort a column, after a minus to reverse it
 * @property {string} labels a query string
 * @property {number[]} threads the lanes that count; none for all
 * @property {number[]} time from and to, or nothing
 * @property {number[]} range what the timeline shows, likewise
 * @property {number[]} zoom the functions from the flame graph's root
 * @property {number[]} func the selected function, or nothing
 * @property {number[]} wait the lane and the time of the selected wait, or nothing
 */

/**
 * @typedef {{starts: Int32Array, frames: Int32Array, ofShape: Int32Array}} Paths
 *   Path p has the frames from starts[p] up to starts[p + 1], root first.
 * @typedef {{weight: number, count: number, before: number}} Cost
 *   With two sides, weight and count are those of the second.
 * @typedef {{weight: Float64Array, count: Float64Array, before: Float64Array}} Costs
 * @typedef {Costs & {paths: Paths, active: Int32Array, all: Cost}} Weighed by path
 * @typedef {{self: Cost, total: Cost}} Tally
 */

/**
 * A state, with what follows from it.
 * @typedef {object} View
 * @property {Profile} profile
 * @property {State} state
 * @property {number} series
 * @property {string} unit
 * @property {(lane: number) => boolean} hasLabels whether the lane has those that were picked
 * @property {Weighed} stacks
 * @property {Weighed} flat the same for tables, where a wait is its Python caller's own time
 * @property {Uint8Array | null} matches by function, for the search
 * @property {(change: Partial<State>, replace?: boolean) => void} go
 */
