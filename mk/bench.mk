# BENCH picks sections of tests/bench/compare.py. The recordings take 3 GB, and are made once.
BENCH_DIR ?= build/bench

.PHONY: bench
bench: all $(BENCH_DIR)/jvm.data
	PATH='$(abspath $(BUILD))/bin':"$$PATH" python3 tests/bench/compare.py $(BENCH_DIR) $(BENCH)

$(BENCH_DIR)/jvm.data: | all
	tests/bench/record $(BENCH_DIR)
