// Package cluster reaches a Temporal server, with Temporal's standard settings: the TEMPORAL_*
// variables over a profile of its configuration file.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
)

const dialTimeout = 8 * time.Second

// Options override the standard settings.
type Options struct {
	Address   string
	Namespace string
	// Embedded says that Address is a local.Session's. Namespace and the standard settings are meant for
	// other servers, so they are ignored.
	Embedded bool
	Logger   *slog.Logger // for the SDK; nil discards
}

// Address returns the address that Dial would use. If it is empty, the embedded server is meant.
func Address(o Options) (string, error) {
	profile, err := o.profile()
	return profile.Address, err
}

func (o Options) profile() (profile envconfig.ClientConfigProfile, err error) {
	if !o.Embedded {
		if profile, err = envconfig.LoadClientConfigProfile(envconfig.LoadClientConfigProfileOptions{}); err != nil {
			return profile, fmt.Errorf("cannot read Temporal's settings: %w; check TEMPORAL_CONFIG_FILE and TEMPORAL_PROFILE", err)
		}
		profile.Namespace = cmp.Or(o.Namespace, profile.Namespace)
	}
	profile.Address = cmp.Or(o.Address, profile.Address)
	profile.Namespace = cmp.Or(profile.Namespace, client.DefaultNamespace)
	return profile, nil
}

// Dial connects, and checks that the namespace exists. The client reconnects by itself after an outage.
func Dial(ctx context.Context, o Options) (client.Client, error) {
	options, err := o.clientOptions()
	if err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	c, err := client.DialContext(limited, options)
	if err == nil {
		_, err = c.WorkflowService().DescribeNamespace(limited, &workflowservice.DescribeNamespaceRequest{Namespace: options.Namespace})
		if err == nil {
			return c, nil
		}
		c.Close()
	}
	return nil, fmt.Errorf("cannot use Temporal at %s: %w", options.HostPort, cmp.Or(ctx.Err(), diagnose(err, options)))
}

// Probe checks that a server on this machine, just started, already answers about workflows and schedules.
func Probe(ctx context.Context, address string) error {
	c, err := Dial(ctx, Options{Address: address, Embedded: true})
	if err != nil {
		return err
	}
	defer c.Close()
	_, err = c.DescribeWorkflowExecution(ctx, "no-such-workflow", "")
	if _, ok := errors.AsType[*serviceerror.NotFound](err); !ok {
		return err
	}
	schedules, err := c.ScheduleClient().List(ctx, client.ScheduleListOptions{PageSize: 1})
	if err == nil && schedules.HasNext() {
		_, err = schedules.Next()
	}
	return err
}

func (o Options) clientOptions() (client.Options, error) {
	profile, err := o.profile()
	switch {
	case err != nil:
		return client.Options{}, err
	case profile.Address == "":
		return client.Options{}, errors.New("no Temporal server is named; set TEMPORAL_ADDRESS to its host:port")
	case strings.Contains(profile.Address, "@") || strings.HasPrefix(profile.Address, "http://") || strings.HasPrefix(profile.Address, "https://"):
		return client.Options{}, errors.New("TEMPORAL_ADDRESS takes host:port, not a URL; TEMPORAL_TLS=true turns TLS on, and TEMPORAL_API_KEY holds a key")
	}
	options, err := profile.ToClientOptions(envconfig.ToClientOptionsRequest{})
	if err != nil {
		return options, fmt.Errorf("cannot use Temporal's settings: %w; check the TEMPORAL_TLS_* variables", err)
	}
	options.Logger = log.NewStructuredLogger(cmp.Or(o.Logger, slog.New(slog.DiscardHandler)))
	// By default a client may wait 10 s to try again, and heartbeats run out meanwhile.
	quickly := backoff.Config{BaseDelay: 200 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 3 * time.Second}
	options.ConnectionOptions.DialOptions = []grpc.DialOption{
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: quickly, MinConnectTimeout: 20 * time.Second}),
	}
	return options, nil
}

func diagnose(err error, options client.Options) error {
	if _, ok := errors.AsType[*serviceerror.NamespaceNotFound](err); ok {
		return fmt.Errorf("it has no namespace %q; set TEMPORAL_NAMESPACE, or run 'temporal operator namespace create --namespace %[1]s'", options.Namespace)
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	const certificates = "TEMPORAL_TLS_CLIENT_CERT_PATH, TEMPORAL_TLS_CLIENT_KEY_PATH and TEMPORAL_TLS_SERVER_CA_CERT_PATH"
	switch code, text := serviceerror.ToStatus(err).Code(), err.Error(); {
	case code == codes.PermissionDenied || code == codes.Unauthenticated: // its text could quote the key
		return fmt.Errorf("access to namespace %q is denied; check TEMPORAL_API_KEY and TEMPORAL_NAMESPACE", options.Namespace)
	case code == codes.DeadlineExceeded:
		return errors.New("it did not answer in time; check TEMPORAL_ADDRESS and the network")
	case strings.Contains(text, "connection refused"):
		return errors.New("nothing listens there; start the server ('gpusoak server' is one), or unset TEMPORAL_ADDRESS to use the embedded one")
	case strings.Contains(text, "Error while dialing") || strings.Contains(text, "resolver"):
		return fmt.Errorf("%w; check TEMPORAL_ADDRESS and the network", err)
	case strings.Contains(text, "does not look like a TLS handshake"):
		return errors.New("it does not speak TLS; set TEMPORAL_TLS=false")
	case options.ConnectionOptions.TLS != nil:
		return fmt.Errorf("%w; check TEMPORAL_TLS_SERVER_NAME, %s", err, certificates)
	default:
		return fmt.Errorf("%w; if it requires TLS, set %s", err, certificates)
	}
}
