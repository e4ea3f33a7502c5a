package store

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go"
)

var errNoCredentials = errors.New("no AWS credentials were found; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, " +
	"or AWS_PROFILE ('aws sts get-caller-identity' shows why a profile or a role fails)")

// discreet drops a provider's own error, which can quote the output of a credential process.
type discreet struct{ aws.CredentialsProvider }

func (d discreet) Retrieve(ctx context.Context) (aws.Credentials, error) {
	credentials, err := d.CredentialsProvider.Retrieve(ctx)
	if err != nil && !errors.Is(ctx.Err(), context.Canceled) {
		err = errNoCredentials
	}
	return credentials, err
}

func status(err error) int {
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		return response.HTTPStatusCode()
	}
	return 0
}

func (b *bucket) explain(verb, key string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot %s %s: %w", verb, Where(b, key), b.diagnose(err))
}

// diagnose replaces the SDK's error with its cause and the fix.
func (b *bucket) diagnose(err error) error {
	for _, plain := range []error{ErrExists, errNoCredentials, context.Canceled} {
		if errors.Is(err, plain) {
			return plain
		}
	}
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return b.refused(refusal.ErrorCode(), err)
	}
	const fix = "check AWS_ENDPOINT_URL_S3 and the network"
	if bad, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%s is not trusted: %w; name its authority in AWS_CA_BUNDLE", b.server(), bad)
	}
	if failed, ok := errors.AsType[net.Error](err); ok && failed.Timeout() || errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%s did not answer in time; %s", b.server(), fix)
	}
	for errors.Unwrap(err) != nil { // the outer layers quote the whole URL
		err = errors.Unwrap(err)
	}
	return fmt.Errorf("%s cannot be reached: %w; %s", b.server(), err, fix)
}

// refused goes by the code alone, because a server's message can quote the request's credentials.
func (b *bucket) refused(code string, err error) error {
	switch code {
	case "NoSuchKey":
		return ErrNotFound
	case "NoSuchBucket":
		return fmt.Errorf("%s has no bucket %q; create it, or correct the store's name", b.server(), b.name)
	case "InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "ExpiredToken":
		return fmt.Errorf("%s refused the credentials (%s); check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN, or AWS_PROFILE", b.server(), code)
	case "RequestTimeTooSkewed":
		return fmt.Errorf("this host's clock is too far from that of %s; set it", b.server())
	case "PermanentRedirect", "AuthorizationHeaderMalformed", "IllegalLocationConstraintException":
		return fmt.Errorf("the bucket is not in region %s; set AWS_REGION to %s", b.client.Options().Region, regionOf(err))
	}
	if status(err) == http.StatusForbidden {
		return fmt.Errorf("access is denied (%s); allow s3:GetObject, s3:PutObject and s3:DeleteObject under the prefix, and s3:ListBucket", code)
	}
	return fmt.Errorf("%s answered %d (%s)", b.server(), status(err), code)
}

func regionOf(err error) string {
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		if region := response.Response.Header.Get("X-Amz-Bucket-Region"); region != "" {
			return region
		}
	}
	return "the bucket's own"
}

func (b *bucket) server() string {
	if endpoint, err := url.Parse(aws.ToString(b.client.Options().BaseEndpoint)); err == nil && endpoint.Host != "" {
		return "the S3 server at " + endpoint.Host
	}
	return "S3"
}
