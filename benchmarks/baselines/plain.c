/* The baseline: textbook learning as a careful C programmer would write it.
 *
 * It is built once for each learner and way to explore, named by -DALGORITHM and -DEXPLORATION.
 */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

enum { Q_LEARNING, Q_LAMBDA, SARSA_LAMBDA, DYNA_Q };
enum { EPSILON_GREEDY, SOFTMAX, UCB };

typedef struct { int pair; double trace; } Trace;
typedef struct { int pair, next_state, ends; double reward; } Memory;

static inline double uniform(uint64_t *counter) { /* SplitMix64, as tabq uses */
    uint64_t bits = *counter += 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return ((bits ^ (bits >> 31)) >> 11) * 0x1p-53;
}

static inline double maximum(const double *row, int actions) {
    double best = row[0];
    for (int action = 1; action < actions; action++)
        if (row[action] > best) best = row[action];
    return best;
}

static inline int greedy(const double *row, int actions, uint64_t *counter) { /* ties at random */
    int best = 0, ties = 1;
    for (int action = 1; action < actions; action++) {
        if (row[action] > row[best]) best = action, ties = 1;
        else if (row[action] == row[best] && uniform(counter) * ++ties < 1) best = action;
    }
    return best;
}

/* `level` is epsilon, the temperature or the weight of UCB's bonus. */
static inline int choose(const double *row, int *visits, int actions, double level,
                         double *weights, uint64_t *counter) {
    int action = 0;
    if (EXPLORATION == SOFTMAX) {
        double best = maximum(row, actions), total = 0;
        for (int each = 0; each < actions; each++)
            total += weights[each] = exp((row[each] - best) / level);
        double left = uniform(counter) * total;
        while (action < actions - 1 && (left -= weights[action]) >= 0) action++;
    } else if (EXPLORATION == UCB) {
        int total = 0;
        for (int each = 0; each < actions; each++) total += visits[each];
        double log_total = log(total);
        for (int each = 0; each < actions; each++)
            weights[each] = visits[each] ? row[each] + level * sqrt(log_total / visits[each]) : 1e300;
        visits[action = greedy(weights, actions, counter)]++;
    } else if (uniform(counter) < level) {
        do action = uniform(counter) * actions; while (row[action] == -INFINITY);
    } else {
        action = greedy(row, actions, counter);
    }
    return action;
}

/* `q` comes with zeros, and with -infinity for illegal actions. */
void learn(double *q, int64_t states, int64_t actions, const int *first, const int *next_state,
           const double *probability, const double *reward, const uint8_t *ending,
           const int *starts, int64_t start_count, int64_t max_steps, double learning_rate,
           double discount, double level, double trace_decay, int64_t planning_steps,
           int64_t steps, int64_t seed) {
    uint64_t counter = seed * 0xD1342543DE82EF95;
    int *visits = calloc(states * actions, sizeof(int)), *places = calloc(states * actions, sizeof(int));
    Trace *traces = calloc(states * actions + 1, sizeof(Trace));
    Memory *memory = calloc(states * actions, sizeof(Memory));
    double weights[actions];
    int remembered = 0;
#define CHOOSE(state) choose(q + state * actions, visits + state * actions, actions, level, weights, &counter)

    while (steps > 0) {
        int state = starts[(int)(uniform(&counter) * start_count)], traced = 0;
        int action = ALGORITHM == SARSA_LAMBDA ? CHOOSE(state) : 0;
        for (int64_t step = 0; step < max_steps && steps > 0; step++) {
            steps--;
            if (ALGORITHM != SARSA_LAMBDA) action = CHOOSE(state);
            int pair = state * actions + action, outcome = first[pair], last = first[pair + 1] - 1;
            if (ALGORITHM == Q_LAMBDA && q[pair] < maximum(q + state * actions, actions)) traced = 0;
            if (outcome < last) {
                double left = uniform(&counter);
                while (outcome < last && (left -= probability[outcome]) >= 0) outcome++;
            }
            state = next_state[outcome];

            double next_value = 0;
            if (!ending[outcome] && ALGORITHM == SARSA_LAMBDA)
                next_value = q[state * actions + (action = CHOOSE(state))];
            else if (!ending[outcome])
                next_value = maximum(q + state * actions, actions);
            double change = learning_rate * (reward[outcome] + discount * next_value - q[pair]);
            q[pair] += change;

            if (ALGORITHM == Q_LAMBDA || ALGORITHM == SARSA_LAMBDA) { /* those that haven't faded */
                int kept = 0;
                for (int place = 0; place < traced; place++) {
                    Trace older = {traces[place].pair, traces[place].trace * (discount * trace_decay)};
                    if (older.trace < 1e-6 || older.pair == pair) continue;
                    q[older.pair] += change * older.trace;
                    traces[kept++] = older;
                }
                traces[kept] = (Trace){pair, 1};
                traced = kept + 1;
            }
            if (ALGORITHM == DYNA_Q) {
                if (!places[pair]) places[pair] = ++remembered;
                memory[places[pair] - 1] = (Memory){pair, state, ending[outcome], reward[outcome]};
                for (int plan = 0; plan < planning_steps; plan++) {
                    Memory old = memory[(int)(uniform(&counter) * remembered)];
                    double best = old.ends ? 0 : maximum(q + old.next_state * actions, actions);
                    q[old.pair] += learning_rate * (old.reward + discount * best - q[old.pair]);
                }
            }
            if (ending[outcome]) break;
        }
    }
    free(visits), free(places), free(traces), free(memory);
}
