// Loads the model that train_and_score.rs saves, describes it, and scores one row and a batch.
//
//   cargo run --example train_and_score -- model.json
//   cargo build --release --features capi
//   cc examples/score.c -Iinclude -Ltarget/release -lid3rs -o score
//   LD_LIBRARY_PATH=target/release ./score model.json
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "id3rs.h"

enum { N_FEATURES = 2, N_CLASSES = 2, N_DAYS = 3 };

static void check(id3rs_status status) {
    if (status == ID3RS_OK) return;
    fprintf(stderr, "%s\n", id3rs_last_error());
    exit(EXIT_FAILURE);
}

static const char *label(const id3rs_tree *tree, uint32_t position) {
    id3rs_value value;
    check(id3rs_tree_class(tree, position, &value));
    return value.text;
}

int main(int argc, char **argv) {
    id3rs_tree *tree;
    size_t n_features, n_classes;
    check(id3rs_tree_load(argc > 1 ? argv[1] : "model.json", &tree));
    check(id3rs_tree_n_features(tree, &n_features));
    check(id3rs_tree_n_classes(tree, &n_classes));
    for (size_t position = 0; position < n_features; position++) {
        id3rs_feature feature;
        check(id3rs_tree_feature(tree, position, &feature));
        printf("%s: %zu categories\n", feature.name, feature.n_categories);
    }
    if (n_classes != N_CLASSES) {
        fprintf(stderr, "this example has room for %d classes\n", N_CLASSES);
        return EXIT_FAILURE;
    }

    uint32_t classes[N_DAYS];
    double probabilities[N_DAYS][N_CLASSES];
    const id3rs_results results = {.classes = classes, .outputs = (double *)probabilities};

    const id3rs_value row[N_FEATURES] = {
        {.kind = ID3RS_TEXT, .text = "sun", .length = 3},
        {.kind = ID3RS_DOUBLE, .number = 70},
    };
    check(id3rs_predict_row(tree, row, N_FEATURES, &results));
    printf("in a gale: %s\n", label(tree, classes[0]));

    const char *sky[N_DAYS] = {"sun", "rain", NULL};
    const double wind[N_DAYS] = {12, NAN, 3};
    const id3rs_column columns[N_FEATURES] = {{.kind = ID3RS_TEXT, .cells = sky}, {.kind = ID3RS_DOUBLE, .cells = wind}};
    check(id3rs_predict_batch(tree, columns, N_FEATURES, N_DAYS, 0, &results));
    for (int day = 0; day < N_DAYS; day++) {
        printf("day %d: %s (%.2f)\n", day, label(tree, classes[day]), probabilities[day][classes[day]]);
    }

    id3rs_tree_free(tree);
    return EXIT_SUCCESS;
}
