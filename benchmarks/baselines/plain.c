/* The baseline: textbook Q-learning as a careful C programmer would write it. */
#include <stdint.h>
#include <string.h>

static inline double uniform(uint64_t *counter) { /* SplitMix64, as tabq uses */
    uint64_t bits = *counter += 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return ((bits ^ (bits >> 31)) >> 11) * 0x1p-53;
}

static inline int greedy(const double *row, int actions, uint64_t *counter) { /* ties at random */
    int best = 0, ties = 1;
    for (int action = 1; action < actions; action++) {
        if (row[action] > row[best]) best = action, ties = 1;
        else if (row[action] == row[best] && uniform(counter) * ++ties < 1) best = action;
    }
    return best;
}

void learn(double *q, int64_t states, int64_t actions, const int *first, const int *next_state,
           const double *probability, const double *reward, const uint8_t *ending,
           const int *starts, int64_t start_count, int64_t max_steps, double learning_rate,
           double discount, double epsilon, int64_t steps, int64_t seed) {
    uint64_t counter = seed * 0xD1342543DE82EF95;
    memset(q, 0, sizeof(double) * states * actions);
    while (steps > 0) {
        int state = starts[(int)(uniform(&counter) * start_count)];
        for (int64_t step = 0; step < max_steps && steps > 0; step++) {
            steps--;
            double *row = q + state * actions;
            int action = uniform(&counter) < epsilon ? (int)(uniform(&counter) * actions)
                                                     : greedy(row, actions, &counter);
            int outcome = first[state * actions + action];
            int last = first[state * actions + action + 1] - 1;
            if (outcome < last) {
                double luck = uniform(&counter);
                while (outcome < last && (luck -= probability[outcome]) >= 0) outcome++;
            }
            state = next_state[outcome];
            double best = 0;
            if (!ending[outcome]) {
                const double *next = q + state * actions;
                best = next[0];
                for (int other = 1; other < actions; other++)
                    if (next[other] > best) best = next[other];
            }
            row[action] += learning_rate * (reward[outcome] + discount * best - row[action]);
            if (ending[outcome]) break;
        }
    }
}
