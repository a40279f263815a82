// Prints the best time to score one row, through the library, our code or m2cgen's, and the sum of the labels.
#include <stdio.h>
#include <time.h>

#ifdef LIBRARY
#include "id3rs.h"

static id3rs_tree *tree;
static id3rs_value rows[N_ROWS][N_COLUMNS];

static int load(void) {
    FILE *file = fopen("rows.bin", "rb");
    for (int cell = 0; cell < N_ROWS * N_COLUMNS; cell++) {
        id3rs_value *value = &rows[cell / N_COLUMNS][cell % N_COLUMNS];
        value->kind = ID3RS_DOUBLE;
        if (!fread(&value->number, sizeof(double), 1, file)) return 0;
    }
    return id3rs_tree_load("model.json", &tree) == ID3RS_OK;
}

static int predict(int row) {
    uint32_t label;
    const id3rs_results results = {.classes = &label};
    return id3rs_predict_row(tree, rows[row], N_COLUMNS, &results) == ID3RS_OK ? (int)label : -1;
}
#elif defined(PEER)
#include "peer.h"

static double rows[N_ROWS][N_COLUMNS];

static int load(void) { return fread(rows, sizeof rows, 1, fopen("rows.bin", "rb")) == 1; }

static int predict(int row) {
    double probabilities[2];
    score(rows[row], probabilities);
    return probabilities[1] > probabilities[0];
}
#else
#include "model.h"

static model_row rows[N_ROWS];

static int load(void) { return fread(rows, sizeof rows, 1, fopen("tested.bin", "rb")) == 1; }
static int predict(int row) { return model_predict(&rows[row], NULL); }
#endif

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

int main(void) {
    if (!load()) return 1;
    double best = 1e9;
    volatile int total = 0;
    for (const double end = now() + 1; now() < end;) {
        const double start = now();
        total = 0;
        for (int row = 0; row < N_ROWS; row++) total += predict(row);
        const double seconds = now() - start;
        if (seconds < best) best = seconds;
    }
    printf("%g %d\n", best / N_ROWS, total);
    return 0;
}
