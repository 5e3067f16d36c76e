package bootstrap

import "context"

type jobKey struct{}

// WithJob makes Find return job. That lets a test harness start ranks through the public Init.
func WithJob(ctx context.Context, job Job) context.Context {
	return context.WithValue(ctx, jobKey{}, job)
}

// Find returns the job that ctx carries, or else the one that started this process.
// Under a launcher other than gorun it waits for every rank.
func Find(ctx context.Context) (Job, error) {
	if job, ok := ctx.Value(jobKey{}).(Job); ok {
		return job, nil
	}
	return fromEnvironment(ctx)
}
